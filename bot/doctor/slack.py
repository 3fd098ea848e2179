"""The tokens, the scopes, and the channels and approvers that the settings name."""

from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.environment import load_environment
from bot.errors import BadInput, ChatDown, ChatTlsFailure
from bot.settings import Settings
from bot.slack.chat import Chat
from bot.slack.scopes import SCOPES
from playbooks.model.secrets import redact

_BOT_TOKEN = "Set SLACK_BOT_TOKEN to the app's Bot User OAuth Token (xoxb-...), from OAuth & Permissions."
_APP_TOKEN = "Set SLACK_APP_TOKEN to an app-level token (xapp-...) with connections:write, from Basic Information."
_REINSTALL = "Paste slack-manifest.yaml under App Manifest, and reinstall the app."


def check_slack(settings: Settings) -> Iterator[Result]:
    try:
        environment = load_environment()
    except BadInput as error:
        yield failed(error, f"{_BOT_TOKEN} {_APP_TOKEN}" if "SLACK_BOT" in str(error) else "See docs/settings.md.")
        return
    chat = Chat(environment.slack_bot_token.get_secret_value(), environment.scalewhy_slack_api_url)
    try:
        chat.check_token()
    except ChatDown as error:
        if error.is_about_the_token:
            yield failed(f"Slack refuses the bot token ({error.code}).", _BOT_TOKEN)
        else:
            yield failed(f"Can't reach {redact(chat.client.base_url)}: {error.code}.", _way_to_slack(error))
        return
    yield ok(f"The bot token is of workspace {chat.workspace}.")
    if environment.slack_app_token is None:
        yield warning(
            "Only Slack's own requests can prove a signing secret.", "Send the app's slash command with the word help."
        )
    else:
        try:
            chat.check_socket(environment.slack_app_token.get_secret_value())
            yield ok("The app token opens a socket.")
        except ChatDown as error:
            remedy = _APP_TOKEN if error.is_about_the_token else f"{_way_to_slack(error)} WebSockets must pass."
            yield failed(f"The app token opens no socket ({error.code}).", remedy)
    missing = [scope for scope in SCOPES if scope not in chat.scopes]
    yield from (
        failed(f"The scope {each} is missing, which is needed for {SCOPES[each]}.", _REINSTALL) for each in missing
    )
    if not missing:
        yield ok(f"All {len(SCOPES)} scopes are granted.")
        yield from _check_channels(settings, chat)
        yield from _check_approvers(settings, chat)


def _way_to_slack(error: ChatDown) -> str:
    if isinstance(error, ChatTlsFailure):
        return "If a proxy inspects TLS, set SSL_CERT_FILE to a bundle that includes its authority."
    return "Check egress and HTTPS_PROXY."


def _check_channels(settings: Settings, chat: Chat) -> Iterator[Result]:
    bound = (channel for cluster in settings.clusters for channel in cluster.channels)
    digested = (each.channel for each in settings.digests if each.channel)
    for channel in dict.fromkeys([*bound, *digested, *settings.alerts.channels, *settings.reading.channels]):
        try:
            chat.check_channel(channel)
        except ChatDown as error:
            fault = "the bot isn't in it" if error.code == "not_in_channel" else error.code
            yield failed(f"Channel {channel}: {fault}.", "Check its id, and type /invite @scalewhy there.")


def _check_approvers(settings: Settings, chat: Chat) -> Iterator[Result]:
    approvals = settings.approvals
    if approvals.is_read_only:
        yield ok("The bot is read-only: no approvers are in force. The chart drops them while all writes are off.")
    for who in dict.fromkeys([*approvals.approvers, *(each for rule in approvals.rules for each in rule.approvers)]):
        try:
            is_user_group = who.startswith("S")
            fault = "" if is_user_group else chat.standing_of(who)
            if is_user_group and not chat.members_of(who):
                fault = "empty"
        except ChatDown as error:
            fault = f"unknown to Slack ({error.code})"
        if fault:
            yield failed(f"Approver {who} is {fault}.", "Give the id of a full member, or of a user group.")
