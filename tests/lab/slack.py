"""A stand-in for Slack: the Web API, Socket Mode and signed HTTP, spoken to the unmodified bot."""

import hashlib
import hmac
import html
import itertools
import json
import queue
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import requests
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.lab import slack_limits
from tests.lab.processes import wait_for

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-lab-bot", "xapp-lab-app", "lab-signing-secret"
CHANNEL = "C0INCIDENT"
ACK_SECONDS = 3
RESPONSE_URL_USES = 5


@dataclass
class Posted:
    channel: str
    ts: str
    text: str
    blocks: list
    thread_ts: str | None = None
    only_for: str | None = None  # the one user who sees an ephemeral reply

    @property
    def buttons(self):
        return [each for block in self.blocks for each in block.get("elements", []) if each["type"] == "button"]

    @property
    def content(self):
        readable = [block for block in self.blocks if block["type"] != "actions"]
        return html.unescape("\n".join(each["text"] for each in slack_limits.text_objects(readable)) or self.text)


class Slack:
    def __init__(self):
        self.messages = []
        self.refusals = []  # every call that real Slack would have refused or misread
        self.groups = {}
        self.users, self.channels = {}, {}  # what sets one apart from an ordinary one, or the name of an error
        self.joined = {CHANNEL}
        self.rate_limited = 0  # how many of the next messages get a 429
        self.is_down = False
        self.events_url = None  # set for HTTP; otherwise payloads go over the socket
        self._sockets, self._acks, self._response_urls = [], {}, {}
        self._counter = itertools.count(1)

    def __enter__(self):
        slack = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                path, _, query = self.path.partition("?")
                is_json = "json" in self.headers.get("Content-Type", "") and raw
                arguments = dict(parse_qsl(query)) | (json.loads(raw) if is_json else dict(parse_qsl(raw)))
                status, reply = slack._serve(path, arguments, self.headers.get("Authorization", ""))
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                if status == 429:
                    self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        class Web(ThreadingHTTPServer):
            request_queue_size = 64  # the default of 5 stalls a burst of replies

        self._web = Web(("127.0.0.1", 0), Handler)
        self._socket_server = serve(self._hold_socket, "127.0.0.1", 0, compression=None, close_timeout=0.2)
        self._root = f"http://127.0.0.1:{self._web.server_address[1]}"
        self.api_url = f"{self._root}/api/"
        threading.Thread(target=self._web.serve_forever, args=(0.05,), daemon=True).start()
        threading.Thread(target=self._socket_server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._web.shutdown()
        self._web.server_close()
        self._socket_server.shutdown()

    def slash(self, text, user, channel=CHANNEL):
        body = {"command": "/scalewhy", "text": text, "user_id": user, "channel_id": channel, "team_id": "T0LAB"}
        body["response_url"] = self._response_url(channel, user, None)
        self._deliver("slash_commands", body, urlencode(body))

    def click(self, message, action_id, user, value=None, url=None):
        """Press the first button whose action_id starts so. `value` forges its value; `url` picks a replica."""
        button = next(each for each in message.buttons if each["action_id"].startswith(action_id))
        body = {
            "type": "block_actions",
            "team": {"id": "T0LAB"},
            "user": {"id": user, "team_id": "T0LAB"},
            "channel": {"id": message.channel},
            "message": {"ts": message.ts} | ({"thread_ts": message.thread_ts} if message.thread_ts else {}),
            "response_url": self._response_url(message.channel, user, message),
            "actions": [button | {"block_id": "b", "action_ts": str(time.time()), "value": value or button["value"]}],
        }
        self._deliver("interactive", body, urlencode({"payload": json.dumps(body)}), url)

    def next_message(self, act, seconds=60):
        """The first message that appears after `act`."""
        seen = len(self.messages)
        act()
        return wait_for(lambda: self.messages[seen:], seconds)[0]

    def message_with(self, words, seconds=60):
        """A message whose own notification text has these words, so never an updated card."""
        return wait_for(lambda: [each for each in self.messages if words in each.text], seconds)[0]

    def post_signed(self, form, secret=SIGNING_SECRET, age=0, url=None):
        timestamp = str(int(time.time()) - age)
        digest = hmac.new(secret.encode(), f"v0:{timestamp}:{form}".encode(), hashlib.sha256).hexdigest()
        headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        with requests.Session() as http:
            http.trust_env = False
            return http.post(url or self.events_url, form, headers=headers, timeout=ACK_SECONDS)

    def _deliver(self, kind, body, form, url=None):
        """Raises unless the bot acknowledges in time."""
        if self.events_url:
            self.post_signed(form, url=url).raise_for_status()
            return
        envelope = secrets.token_hex(8)
        self._acks[envelope] = queue.Queue()
        wait_for(lambda: self._sockets)[-1].send(json.dumps({"envelope_id": envelope, "type": kind, "payload": body}))
        self._acks[envelope].get(timeout=ACK_SECONDS)

    def _hold_socket(self, socket):
        self._sockets.append(socket)
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "hello"}))
            for frame in socket:
                self._acks[json.loads(frame)["envelope_id"]].put(frame)
        self._sockets.remove(socket)

    def _response_url(self, channel, user, clicked):
        key = secrets.token_hex(8)
        self._response_urls[key] = {"channel": channel, "user": user, "clicked": clicked, "uses": 0}
        return f"{self._root}/respond/{key}"

    def _serve(self, path, arguments, authorization):
        if path.startswith("/respond/"):
            return self._respond(self._response_urls[path.removeprefix("/respond/")], arguments)
        method = path.removeprefix("/api/")
        token = authorization.removeprefix("Bearer ") or arguments.get("token")
        if self.rate_limited and method.startswith("chat."):
            self.rate_limited -= 1
            return 429, {"ok": False, "error": "ratelimited"}
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            reply = "invalid_auth"
        else:
            reply = "service_unavailable" if self.is_down else self._web_api(method, arguments)
        return 200, {"ok": False, "error": reply} if isinstance(reply, str) else {"ok": True, **reply}

    def _web_api(self, method, arguments):
        """A reply's fields, or the name of an error."""
        channel = arguments.get("channel")
        match method:
            case "auth.test":
                return {"team_id": "T0LAB", "user_id": "U0BOT", "bot_id": "B0BOT"}
            case "apps.connections.open":
                return {"url": f"ws://127.0.0.1:{self._socket_server.socket.getsockname()[1]}/link"}
            case "users.info":
                user = self.users.get(arguments["user"], {})
                return user if isinstance(user, str) else {"user": {"team_id": "T0LAB", "deleted": False} | user}
            case "conversations.info":
                found = self.channels.get(channel, {})
                return found if isinstance(found, str) else {"channel": {"is_ext_shared": False} | found}
            case "usergroups.users.list":
                return (
                    {"users": self.groups[arguments["usergroup"]]}
                    if arguments["usergroup"] in self.groups
                    else "no_such_subteam"
                )
            case "chat.postMessage" | "chat.update" if channel not in self.joined:
                return "not_in_channel"
            case "chat.postMessage" | "chat.update" if self._refuses(arguments, method == "chat.update"):
                return "invalid_blocks"
            case "chat.postMessage":
                return {"channel": channel, "ts": self._add(channel, arguments).ts}
            case "chat.update":
                message = next(
                    (each for each in self.messages if each.ts == arguments["ts"] and not each.only_for), None
                )
                if message:
                    message.text, message.blocks = arguments.get("text"), arguments.get("blocks") or []
                return {"ts": message.ts} if message else "message_not_found"
        self.refusals.append(f"unknown method {method}")
        return "unknown_method"

    def _respond(self, origin, arguments):
        origin["uses"] += 1
        if origin["uses"] > RESPONSE_URL_USES or self._refuses(arguments, is_update=False):
            return 400, {"ok": False}
        if origin["clicked"] and arguments.get("replace_original", True):
            origin["clicked"].text, origin["clicked"].blocks = arguments.get("text"), arguments.get("blocks") or []
        else:
            is_public = arguments.get("response_type") == "in_channel"
            self._add(origin["channel"], arguments, None if is_public else origin["user"])
        return 200, {"ok": True}

    def _refuses(self, arguments, is_update):
        text, blocks = arguments.get("text"), arguments.get("blocks")
        faults = slack_limits.faults(text, blocks, is_update=is_update)
        self.refusals += faults + slack_limits.unescaped(text, blocks)
        return bool(faults)

    def _add(self, channel, arguments, only_for=None):
        ts = f"{int(time.time())}.{next(self._counter):06}"
        message = Posted(
            channel, ts, arguments.get("text"), arguments.get("blocks") or [], arguments.get("thread_ts"), only_for
        )
        self.messages.append(message)
        return message
