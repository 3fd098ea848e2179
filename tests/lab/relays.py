"""Relays on loopback in front of the lab's API server and Redis, which let a test strike at one call."""

import json
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import requests
import yaml

DROP = "drop"


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes

    @property
    def is_dry_run(self):
        return "dryRun=All" in self.path

    @property
    def is_write(self):
        """Apart from the Events that tell of writes."""
        return self.method != "GET" and not self.is_dry_run and not self.path.endswith("/events")

    @property
    def name(self):
        return urlsplit(self.path).path.removesuffix("/eviction").rpartition("/")[2]


class ApiRelay:
    """`on_arrival` may hold a call up, and gives None to pass it on, DROP, or a status to answer with."""

    def __init__(self, plane, kubeconfig, folder):
        self.on_arrival, self.retry_after = lambda call: None, 1
        self.arrived, self.written = [], []  # the writes that came, and those that the API server made
        self._plane, self._kubeconfig, self.kubeconfig = plane, kubeconfig, folder / "relayed.kubeconfig"

    def __enter__(self):
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                call = Call(self.command, self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                if (answer := relay._answer(call, self.headers)) is None:
                    return
                status, content = answer
                with suppress(OSError):  # the caller may have been killed meanwhile
                    self.send_response(status)
                    self.send_header("Content-Length", len(content))
                    if status == 429:
                        self.send_header("Retry-After", relay.retry_after)
                    self.end_headers()
                    self.wfile.write(content)

            do_POST = do_PATCH = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        self._web, tls = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._plane.folder / "tls.crt", self._plane.folder / "tls.key")
        self._web.socket = tls.wrap_socket(self._web.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self._web.serve_forever, args=(0.05,), daemon=True).start()
        config = yaml.safe_load(self._kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self._web.server_address[1]}"
        self.kubeconfig.write_text(yaml.safe_dump(config))
        return self

    def __exit__(self, *_):
        self._web.shutdown()
        self._web.server_close()

    def fail(self, picks, verdict, times=1):
        """The next calls that `picks` is true of get this verdict."""
        verdicts = [verdict] * times
        self.on_arrival = lambda call: verdicts.pop() if verdicts and picks(call) else None

    def _answer(self, call, headers):
        if call.is_write:
            self.arrived.append(call)
        if (verdict := self.on_arrival(call)) == DROP:
            return None
        if verdict:
            return verdict, json.dumps({"kind": "Status", "code": verdict, "message": "try again later"}).encode()
        with requests.Session() as http:
            http.trust_env, http.verify = False, str(self._plane.folder / "tls.crt")
            passed = {name: headers[name] for name in ("Authorization", "Content-Type", "Accept")}
            reply = http.request(call.method, self._plane.url + call.path, data=call.body, headers=passed, timeout=60)
        if call.is_write and reply.ok:
            self.written.append(call)
        return reply.status_code, reply.content


class RedisRelay:
    """`on_arrival` sees the bytes that a client sends. If it is true, Redis gets them and the reply is lost."""

    def __init__(self, redis_server):
        self.on_arrival, self.is_down = lambda data: False, False
        self.lead_to(redis_server)

    def lead_to(self, redis_server):
        self._port = urlsplit(redis_server.url).port

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        is_lost = threading.Event()

        def pass_replies():
            with suppress(OSError):
                while (data := server.recv(1 << 16)) and not is_lost.is_set():
                    client.sendall(data)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            threading.Thread(target=pass_replies, daemon=True).start()
            while (data := client.recv(1 << 16)) and not self.is_down:
                if self.on_arrival(data):
                    is_lost.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)
