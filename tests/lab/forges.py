"""GitHub's and GitLab's pull request APIs, written from their REST docs. The branches are in a real Gitea."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit


class ForgeApi:
    def __init__(self, kind, project, token):
        self.requests, self.refusal = [], None  # a status for the next one that is opened
        self._is_gitlab, self._token, self._owner = kind == "gitlab", token, project.partition("/")[0]
        self._root = f"/projects/{quote(project, safe='')}" if self._is_gitlab else f"/repos/{project}"

    def __enter__(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, reply = api.serve(self.command, urlsplit(self.path), self.headers["Authorization"], body)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, method, url, authorization, body):
        if authorization != f"Bearer {self._token}":
            return 401, {"message": "Bad credentials"}
        if url.path == self._root:
            access = {"project_access": {"access_level": 30}, "group_access": None}
            return 200, {"permissions": access if self._is_gitlab else {"admin": False, "push": True, "pull": True}}
        if url.path != self._root + ("/merge_requests" if self._is_gitlab else "/pulls"):
            return 404, {"message": "Not Found"}
        return self._open(body) if method == "POST" else (200, self._listed(dict(parse_qsl(url.query))))

    def _open(self, body):
        needed = {"source_branch", "target_branch", "title"} if self._is_gitlab else {"head", "base", "title"}
        if self.refusal or not needed <= body.keys():
            return self.refusal or 422, {"message": "Validation Failed"}
        number = len(self.requests) + 1
        own = {"iid": number} if self._is_gitlab else {"number": number, "head": {"ref": body["head"]}}
        self.requests.append(body | own | {"id": 9000 + number})
        return 201, self.requests[-1]

    def _listed(self, query):
        if query.get("page", "1") != "1" or query["state"] != ("opened" if self._is_gitlab else "open"):
            return []
        if self._is_gitlab:
            return [each for each in self.requests if each["source_branch"] == query["source_branch"]]
        return [each for each in self.requests if f"{self._owner}:{each['head']['ref']}" == query["head"]]
