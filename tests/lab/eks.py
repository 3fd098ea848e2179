"""The front of an EKS cluster: it checks a token as EKS and STS would, and passes the call to the lab's API server."""

import base64
import hashlib
import hmac
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit


class Eks:
    def __init__(self, plane, aws, name):
        self.plane, self.name, self.keys = plane, name, []  # the access key of each accepted call
        front = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                is_valid = front._accepts(self.headers.get("Authorization", ""))
                reply = plane._http.get(plane.url + self.path, timeout=30) if is_valid else None
                self.send_response(401 if reply is None else reply.status_code)
                self.end_headers()
                self.wfile.write(b"{}" if reply is None else reply.content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.folder / "tls.crt", plane.folder / "tls.key")
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        authority = {"data": base64.b64encode((plane.folder / "tls.crt").read_bytes()).decode()}
        endpoint = f"https://127.0.0.1:{self._server.server_address[1]}"
        aws.eks_clusters[name] = {"name": name, "endpoint": endpoint, "certificateAuthority": authority}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _accepts(self, authorization):
        """Signature Version 4, worked out apart from botocore. Every secret key in the lab is "lab"."""
        encoded = authorization.removeprefix("Bearer k8s-aws-v1.")
        url = urlsplit(base64.urlsafe_b64decode(encoded + "==").decode())
        query = dict(parse_qsl(url.query))
        signature, (key, scope) = query.pop("X-Amz-Signature"), query["X-Amz-Credential"].split("/", 1)
        pairs = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(query.items()))
        headers = f"host:{url.netloc}\nx-k8s-aws-id:{self.name}\n"
        request = "\n".join(["GET", "/", pairs, headers, "host;x-k8s-aws-id", hashlib.sha256(b"").hexdigest()])
        signed = "\n".join(
            ["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, hashlib.sha256(request.encode()).hexdigest()]
        )
        secret = b"AWS4lab"
        for part in (*scope.split("/"), signed):
            secret = hmac.digest(secret, part.encode(), "sha256")
        is_valid = secret.hex() == signature and query["Action"] == "GetCallerIdentity" and "/sts/" in scope
        self.keys += [key] * is_valid
        return is_valid and "=" not in encoded
