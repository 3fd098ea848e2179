"""HTTP: records each call, lets faults in, and hands it to its operation."""

import copy
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.aws import decoding, encoding, operations
from tests.lab.aws.errors import AwsError


class Server:
    def __init__(self, aws):
        self.aws, self.crashes = aws, []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = server._answer(self.command, self.path, self.headers, body)
                if reply is None:
                    return
                status, headers, content = reply
                with suppress(ConnectionError):  # the caller may have been killed meanwhile
                    self.send_response(status)
                    for name, value in (headers | {"Content-Length": len(content)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_PUT = do_DELETE = do_POST

            def log_message(self, *_):
                pass

        class Web(ThreadingHTTPServer):
            request_queue_size = 64  # the default of 5 stalls a burst of parallel reads

        self._web = Web(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._web.server_address[1]}"
        threading.Thread(target=self._web.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self._web.shutdown()
        self._web.server_close()

    def _answer(self, method, path, headers, body):
        """A status, headers and content, or None to drop the connection."""
        call = decoding.Call()
        try:
            call = decoding.decode(method, path, headers, body)
            return None if self.aws.faults.on_arrival(call.name) else self._serve(call)
        except AwsError as error:
            return encoding.failure(call, error)
        except Exception as crash:
            self.crashes.append(crash)
            return encoding.failure(call, AwsError("InternalFailure", f"the stand-in broke: {crash!r}", 500))

    def _serve(self, call):
        aws = self.aws
        with aws.clock.settled():
            aws.calls.append((call.name, copy.deepcopy(call.parameters)))
            aws.access_keys.append(call.access_key)
            if not call.access_key:
                raise AwsError("MissingAuthenticationToken", "Request is missing Authentication Token", 403)
            work = operations.find(call.service, call.name)
            aws.faults.admit(call.service, call.name)
            try:
                reply = encoding.success(call, work(aws, call.parameters) or {})
            except AwsError as error:
                reply = encoding.failure(call, error)
            callbacks, is_lost = aws.faults.aftermath(call.name)
        # Outside the lock, so that a callback can itself call AWS.
        for callback in callbacks:
            callback()
        return None if is_lost else reply
