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
from tests.lab.processes import free_port, wait_for

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-lab-bot", "xapp-lab-app", "lab-signing-secret"
CHANNEL = "C0INCIDENT"
ACK_SECONDS = 3
RESPONSE_URL_USES = 5
# The scopes that each method takes, across the kinds of conversation that the bot serves.
NEEDS = {
    "chat.postMessage": ["chat:write"],
    "chat.postEphemeral": ["chat:write"],
    "chat.update": ["chat:write"],
    "conversations.info": ["channels:read", "groups:read", "im:read", "mpim:read"],
    "conversations.replies": ["channels:history", "groups:history"],
    "files.getUploadURLExternal": ["files:write"],
    "files.completeUploadExternal": ["files:write"],
    "usergroups.users.list": ["usergroups:read"],
    "users.info": ["users:read"],
}
SCOPES = sorted({"commands", "app_mentions:read", *(scope for scopes in NEEDS.values() for scope in scopes)})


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
        return [each for block in self.blocks for each in slack_limits.parts(block) if each["type"] == "button"]

    @property
    def fix_buttons(self):
        return [each for each in self.buttons if each["action_id"].startswith("fix:")]

    @property
    def labels(self):
        return [each["text"]["text"] for each in self.buttons]

    @property
    def content(self):
        readable = [block | {"accessory": None} for block in self.blocks if block["type"] != "actions"]
        return html.unescape("\n".join(each["text"] for each in slack_limits.text_objects(readable)) or self.text)


class Slack:
    def __init__(self):
        self.messages = []
        self.progress = []  # apart from the messages, since only the machine's speed decides whether there is any
        self.bots = set()
        self.refusals = []  # every call that real Slack would have refused or misread
        self.files = []  # each with its channel_id, thread_ts, title and data
        self.updates = 0
        self.failing = {}  # method: the name of its error
        self.scopes = list(SCOPES)
        self._uploads, self._alerts = {}, {}
        self.groups = {}
        self.users, self.channels = {}, {}  # what sets one apart from an ordinary one, or the name of an error
        self.joined = {CHANNEL}
        self.rate_limited = 0  # how many of the next calls to `limited_methods` get a 429
        self.limited_methods, self.retry_after = "chat.", 1
        self.calls = []  # the method of each
        self.lost_replies = 0  # how many of the next posts arrive, and get a 500 all the same
        self.command, self.takes_sockets = "/scalewhy", True
        self.is_down = False
        self.events_url = None  # set for HTTP; otherwise payloads go over the socket
        self._sockets, self._acks, self._response_urls = [], {}, {}
        self._counter = itertools.count(1)

    def __enter__(self):
        slack = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path, _, query = self.path.partition("?")
                raw = "" if path.startswith("/upload/") else data.decode()
                is_json = "json" in self.headers.get("Content-Type", "") and raw
                arguments = dict(parse_qsl(query)) | (json.loads(raw) if is_json else dict(parse_qsl(raw)))
                status, reply = slack._serve(path, arguments | {"data": data}, self.headers.get("Authorization", ""))
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("X-OAuth-Scopes", ",".join(slack.scopes))
                if status == 429:
                    self.send_header("Retry-After", slack.retry_after)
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

    def hang_up(self):
        for socket in list(self._sockets):
            socket.close()

    def slash(self, text, user, channel=CHANNEL):
        body = {"command": self.command, "text": text, "user_id": user, "channel_id": channel, "team_id": "T0LAB"}
        body["response_url"] = self._response_url(channel, user, None)
        self._deliver("slash_commands", body, urlencode(body))

    def click(self, message, action_id, user, value=None, url=None):
        """Press the first button whose action_id or label starts so. `value` forges one; `url` picks a replica."""
        button = next(
            each
            for each in message.buttons
            if any(e.startswith(action_id) for e in (each["action_id"], each["text"]["text"]))
        )
        self._act(message, user, button | {"value": value or button["value"]}, url)

    def type_ahead(self, message, typed, user):
        """The options that the message's menu shows."""
        body = self._about(message, user) | {"type": "block_suggestion", "value": typed, "block_id": "b"}
        body["action_id"] = _menu(message)["action_id"]
        options = self._deliver("interactive", body, urlencode({"payload": json.dumps(body)}))["options"]
        self.refusals += slack_limits.option_faults(options)
        return options

    def choose(self, message, option, user):
        self._act(
            message,
            user,
            {"type": "external_select", "action_id": _menu(message)["action_id"], "selected_option": option},
        )

    def mention(self, text, user, under=None, channel=CHANNEL, **fields):
        """`text` has @scalewhy where the mention stands. `under` is a message of the thread. Returns its own ts."""
        event = {"type": "app_mention", "user": user, "channel": under.channel if under else channel, "ts": self._ts()}
        event |= {"text": text.replace("@scalewhy", "<@U0BOT>")} | (
            {"thread_ts": under.thread_ts or under.ts} if under else {}
        )
        body = {
            "type": "event_callback",
            "team_id": "T0LAB",
            "event_id": secrets.token_hex(6),
            "event": event | fields,
        }
        self._deliver("events_api", body, json.dumps(body))
        return event["ts"]

    def alert(self, **message):
        """Another app's message, which the bot isn't told of."""
        posted = Posted(message.get("channel", CHANNEL), self._ts(), "", [])
        self._alerts[posted.ts] = {"ts": posted.ts, "bot_id": "B0ALERTS", **message}
        return posted

    def overhear(self, **message):
        """A message that comes as an event. It is another app's, unless `bot_id` is None."""
        posted = self.alert(**message)
        event = {"type": "message", "subtype": "bot_message", "channel": posted.channel, **self._alerts[posted.ts]}
        event = {key: value for key, value in event.items() if value is not None}
        body = {"type": "event_callback", "team_id": "T0LAB", "event_id": secrets.token_hex(6), "event": event}
        self._deliver("events_api", body, json.dumps(body))
        return posted

    def _about(self, message, user):
        place = {"ts": message.ts} | ({"thread_ts": message.thread_ts} if message.thread_ts else {})
        container = {"message_ts": message.ts, "is_ephemeral": bool(message.only_for), "thread_ts": message.thread_ts}
        who = {"team": {"id": "T0LAB"}, "user": {"id": user, "team_id": "T0LAB"}, "channel": {"id": message.channel}}
        return who | {"container": container} | ({} if message.only_for else {"message": place})

    def _act(self, message, user, action, url=None):
        body = self._about(message, user) | {
            "type": "block_actions",
            "response_url": self._response_url(message.channel, user, message),
            "actions": [action | {"block_id": "b", "action_ts": str(time.time())}],
        }
        self._deliver("interactive", body, urlencode({"payload": json.dumps(body)}), url)

    def next_message(self, act, seconds=60):
        """The first message that appears after `act`, once the bots have done what follows it, such as storing it."""
        seen = len(self.messages)
        act()
        message = wait_for(lambda: self.messages[seen:], seconds)[0]
        wait_for(lambda: not any(bot.is_busy() for bot in self.bots), seconds)
        return message

    def message_with(self, words, seconds=60):
        """A message whose own notification text has these words, so never an updated card."""
        return wait_for(lambda: [each for each in self.messages if words in each.text], seconds)[0]

    def post_signed(self, form, secret=SIGNING_SECRET, age=0, url=None):
        timestamp = str(int(time.time()) - age)
        digest = hmac.new(secret.encode(), f"v0:{timestamp}:{form}".encode(), hashlib.sha256).hexdigest()
        headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}
        headers["Content-Type"] = "application/json" if form.startswith("{") else "application/x-www-form-urlencoded"
        with requests.Session() as http:
            http.trust_env = False
            return http.post(url or self.events_url, form, headers=headers, timeout=ACK_SECONDS)

    def _deliver(self, kind, body, form, url=None):
        """What the acknowledgement carries. Raises unless it comes in time."""
        if self.events_url:
            (reply := self.post_signed(form, url=url)).raise_for_status()
            return reply.json() if reply.content else None
        envelope = secrets.token_hex(8)
        self._acks[envelope] = queue.Queue()
        wait_for(lambda: self._sockets)[-1].send(json.dumps({"envelope_id": envelope, "type": kind, "payload": body}))
        return json.loads(self._acks[envelope].get(timeout=ACK_SECONDS)).get("payload")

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
        if path.startswith("/upload/"):
            self._uploads[path.removeprefix("/upload/")]["data"] = arguments["data"]
            return 200, "OK"
        method = path.removeprefix("/api/")
        token = authorization.removeprefix("Bearer ") or arguments.get("token")
        self.calls.append(method)
        if self.rate_limited and method.startswith(self.limited_methods):
            self.rate_limited -= 1
            return 429, {"ok": False, "error": "ratelimited"}
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            reply = "invalid_auth"
        elif not set(NEEDS.get(method, ())) <= set(self.scopes):
            reply = "missing_scope"
        else:
            reply = (
                "service_unavailable" if self.is_down else self.failing.get(method) or self._web_api(method, arguments)
            )
        if self.lost_replies and method == "chat.postMessage":
            self.lost_replies -= 1
            return 500, {"ok": False, "error": "internal_error"}
        return 200, {"ok": False, "error": reply} if isinstance(reply, str) else {"ok": True, **reply}

    def _web_api(self, method, arguments):
        """A reply's fields, or the name of an error."""
        channel = arguments.get("channel")
        match method:
            case "auth.test":
                return {"team_id": "T0LAB", "user_id": "U0BOT", "bot_id": "B0BOT"}
            case "apps.connections.open":
                port = self._socket_server.socket.getsockname()[1] if self.takes_sockets else free_port()
                return {"url": f"ws://127.0.0.1:{port}/link"}
            case "users.info":
                user = self.users.get(arguments["user"], {})
                return user if isinstance(user, str) else {"user": {"team_id": "T0LAB", "deleted": False} | user}
            case "conversations.info":
                found = self.channels.get(channel, {})
                return (
                    found
                    if isinstance(found, str)
                    else {"channel": {"is_ext_shared": False, "is_member": channel in self.joined} | found}
                )
            case "usergroups.users.list":
                return (
                    {"users": self.groups[arguments["usergroup"]]}
                    if arguments["usergroup"] in self.groups
                    else "no_such_subteam"
                )
            case "conversations.replies":
                own = (
                    {"text": each.text, "blocks": each.blocks} for each in self.messages if each.ts == arguments["ts"]
                )
                return {"messages": [self._alerts.get(arguments["ts"]) or next(own)]}
            case "files.getUploadURLExternal":
                self._uploads[key := secrets.token_hex(8)] = {"name": arguments["filename"]}
                return {"file_id": key, "upload_url": f"{self._root}/upload/{key}"}
            case "files.completeUploadExternal":
                file = json.loads(arguments["files"])[0]
                self.files.append(arguments | file | self._uploads[file["id"]])
                return {"files": [file]}
            case _ if method.startswith("chat.") and self.channels.get(channel) == {"is_archived": True}:
                return "is_archived"
            case _ if method.startswith("chat.") and channel not in self.joined:
                return "not_in_channel"
            case _ if method.startswith("chat.") and self._refuses(arguments, method == "chat.update"):
                return "invalid_blocks"
            case "chat.postEphemeral":
                return {"message_ts": self._add(channel, arguments, arguments["user"]).ts}
            case "chat.postMessage":
                return {"channel": channel, "ts": self._add(channel, arguments).ts}
            case "chat.update":
                message = next(
                    (each for each in self.messages if each.ts == arguments["ts"] and not each.only_for), None
                )
                if message:
                    self.updates += 1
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

    def _ts(self):
        return f"{int(time.time())}.{next(self._counter):06}"

    def _add(self, channel, arguments, only_for=None):
        ts = self._ts()
        message = Posted(
            channel, ts, arguments.get("text"), arguments.get("blocks") or [], arguments.get("thread_ts"), only_for
        )
        (self.progress if message.text.startswith("Still working") else self.messages).append(message)
        return message


def _menu(message):
    return next(
        each for block in message.blocks for each in slack_limits.parts(block) if each["type"] == "external_select"
    )
