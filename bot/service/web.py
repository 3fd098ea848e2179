"""The HTTP routes, on a production WSGI server."""

import threading
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app
from waitress.server import create_server

from bot.errors import BadInput

LARGEST_REQUEST = 1_000_000
THREADS = 16


def serve_http(
    address: str, slack_events: WSGIApplication | None, is_ready: Callable[[], bool], registry: CollectorRegistry
) -> None:
    """Listens in the background until the process ends."""
    exposition: WSGIApplication = make_wsgi_app(registry)

    def routes(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/slack/events" and slack_events:
            return slack_events(environ, start_response)
        if path == "/metrics":
            return exposition(environ, start_response)
        statuses = {"/healthz": "200 OK", "/readyz": "200 OK" if is_ready() else "503 Service Unavailable"}
        status = statuses.get(path, "404 Not Found")
        start_response(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    try:
        server = create_server(routes, listen=address, threads=THREADS, max_request_body_size=LARGEST_REQUEST)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadInput(f"SCALEWHY_LISTEN: can't listen on {address}: {reason}") from None
    threading.Thread(target=server.run, name="http", daemon=True).start()
