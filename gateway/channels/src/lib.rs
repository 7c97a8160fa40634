//! Orders and answers by file, Telegram, Discord and Slack.
