# Paste this at api.slack.com/apps: Create New App, From a manifest.
display_information:
  name: scalewhy
  description: Explains why something isn't shrinking, and fixes it on approval.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: scalewhy
    always_online: true
  slash_commands:
    - command: /scalewhy  # a second app in the workspace needs another name, such as /scalewhy-staging
      description: Why isn't this shrinking?
      usage_hint: checkout | node/NAME | history checkout | savings | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:write
      - groups:history
      - groups:read
      - im:read
      - mpim:read
      - usergroups:read
      - users:read
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels  # these two are dropped unread, but for alerts in the channels of alerts.channels
      - message.groups
