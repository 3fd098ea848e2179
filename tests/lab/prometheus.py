"""A real Prometheus on loopback. Its past goes in by remote write, which an empty server accepts oldest first."""

import shutil
import struct
import tempfile
from collections import defaultdict
from pathlib import Path

import requests

from tests.lab.processes import free_port, kill, spawn, wait_for
from tests.lab.programs import program

BATCH_SECONDS = 1800  # the server refuses a sample an hour older than its newest


class Prometheus:
    def __enter__(self):
        self._folder, address = Path(tempfile.mkdtemp(prefix="scalewhy-prometheus-")), f"127.0.0.1:{free_port()}"
        self.url, self.http = f"http://{address}", requests.Session()
        self.http.trust_env = False
        (self._folder / "config.yaml").write_text("{}")
        self._process = spawn(
            self._folder / "log", program("prometheus"), f"--config.file={self._folder}/config.yaml",
            f"--storage.tsdb.path={self._folder}/data", f"--web.listen-address={address}",
            "--web.enable-remote-write-receiver", "--storage.tsdb.retention.time=10y",
            "--storage.tsdb.min-block-duration=30d", "--storage.tsdb.max-block-duration=30d",
        )  # fmt: skip
        try:
            wait_for(lambda: self.http.get(f"{self.url}/-/ready", timeout=5).ok)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        kill(self._process)
        shutil.rmtree(self._folder, ignore_errors=True)

    def fill(self, samples):
        """Each sample is its labels, its Unix time and its value."""
        batches, names = defaultdict(lambda: defaultdict(bytes)), {}
        for labels, at, value in sorted(samples, key=lambda each: each[1]):
            if (key := tuple(sorted(labels.items()))) not in names:
                names[key] = b"".join(_field(1, _field(1, k.encode()) + _field(2, v.encode())) for k, v in key)
            sample = b"\x09" + struct.pack("<d", value) + b"\x10" + _varint(at * 1000)
            batches[at // BATCH_SECONDS][names[key]] += _field(2, sample)
        for batch in batches.values():
            message = b"".join(_field(1, named + values) for named, values in batch.items())
            one_snappy_literal = _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
            self.http.post(f"{self.url}/api/v1/write", data=one_snappy_literal, timeout=60).raise_for_status()


def _field(number, content):
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
