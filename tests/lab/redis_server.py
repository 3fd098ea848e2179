"""A real Redis, as durable as production's should be."""

import shutil
import tempfile
from pathlib import Path

import redis

from tests.lab.processes import free_port, kill, spawn, wait_for
from tests.lab.programs import program


class RedisServer:
    def __enter__(self):
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="scalewhy-redis-")), free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=5)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        self._process = spawn(
            self._folder / "redis.log", program("redis-server"), "--bind", "127.0.0.1", "--port", str(self._port),
            "--dir", str(self._folder), "--appendonly", "yes", "--appendfsync", "always", "--save", "",
            "--maxmemory-policy", "noeviction",
        )  # fmt: skip
        wait_for(self._answers)

    def crash(self):
        kill(self._process)

    def _answers(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False
