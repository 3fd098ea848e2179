"""The bot scopes in use, each with what fails without it."""

SCOPES = {
    "commands": "the slash command",
    "chat:write": "every message",
    "app_mentions:read": "mentions in threads",
    "channels:history": "reading the alert above a mention",
    "groups:history": "reading the alert above a mention, in private channels",
    "channels:read": "public answers, since outsiders may be in the channel",
    "groups:read": "public answers in private channels",
    "im:read": "answers with fixes in direct messages",
    "mpim:read": "answers with fixes in group messages",
    "files:write": "charts and bundles",
    "users:read": "approving",
    "usergroups:read": "approving as a member of a user group",
}
