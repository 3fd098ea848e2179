"""The stand-in's channel, printed in the terminal."""

import html
import re
import shutil
import textwrap
from contextlib import suppress

from tests.lab.alert_messages import alertmanager
from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.processes import wait_for

NAMES = {ASKER: "asker", APPROVER: "approver"}


class Channel:
    def __init__(self, slack):
        self.slack = slack
        self.buttons = []  # (message, button), numbered from 1 as they appear
        self._shown = 0

    def type(self, text):
        self.slack.slash(text, ASKER)
        with suppress(TimeoutError):  # unwatch has no reply, and no text at all has two
            wait_for(lambda: self.slack.messages[self._shown + (not text) :], 15)
        self._show_new()

    def alert(self):
        """As Alertmanager posts it. Nobody asks the bot."""
        message = alertmanager("one firing, detailed")
        print(f"\n│ Alertmanager\n│\n│ {message['attachments'][0]['title']}")
        seen = len(self.slack.messages)
        alert = self.slack.overhear(**message)
        wait_for(lambda: any(each.thread_ts == alert.ts for each in self.slack.messages[seen:]))
        self._show_new()

    def mention(self, text):
        """In the thread of the latest public message."""
        under = next((each for each in reversed(self.slack.messages) if not each.only_for), None)
        self.slack.next_message(lambda: self.slack.mention(text, ASKER, under))
        self._show_new()

    def press(self, number, user):
        message, button = self.buttons[number - 1]
        if button not in message.buttons:
            print("That card has been decided, and its buttons are gone.")
            return
        print(f"{NAMES[user]} presses [{button['text']['text']}]")
        if button["action_id"] == "ask:unwatch":  # it only changes its own message
            self.slack.click(message, button["action_id"], user)
            return
        reply = self.slack.next_message(lambda: self.slack.click(message, button["action_id"], user, button["value"]))
        self._show_new()
        if "watching" in reply.text:
            wait_for(lambda: self.slack.messages[-1] is not reply, 200)
            self._show_new()

    def number_of(self, action_id):
        return max(n for n, (_, button) in enumerate(self.buttons, 1) if button["action_id"].startswith(action_id))

    def _show_new(self):
        for message in self.slack.messages[self._shown :]:
            self._shown += 1
            self._show(message)

    def _show(self, message):
        margin = "    │ " if message.thread_ts else "│ "
        where = " (in the thread)" if message.thread_ts else ""
        lines = [f"scalewhy{f' (only {NAMES[message.only_for]} sees this)' if message.only_for else where}"]
        width = min(110, shutil.get_terminal_size((110, 0)).columns) - len(margin)
        for block in message.blocks:
            lines.append("")
            if block["type"] == "actions":
                lines.append(
                    "  ".join(self._numbered(message, button) for button in block["elements"] if "value" in button)
                )
                continue
            for text in [block["text"]] if "text" in block else block["elements"]:
                for line in _plain(text["text"]).splitlines():
                    lines += textwrap.wrap(line, width, break_on_hyphens=False)
            if "accessory" in block:
                lines.append(self._numbered(message, block["accessory"]))
        print("\n" + "\n".join((margin + line).rstrip() for line in lines) + "\n", flush=True)

    def _numbered(self, message, button):
        self.buttons.append((message, button))
        return f"[{len(self.buttons)}: {button['text']['text']}]"


def _plain(mrkdwn):
    text = re.sub(r"<@(\w+)>", lambda match: f"@{NAMES[match[1]]}", mrkdwn)
    text = re.sub(r"<!date[^|]*\|([^>]*)>", r"\1", text)
    return html.unescape(re.sub(r":[a-z_]+: |[*`]", "", text))
