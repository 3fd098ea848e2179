"""What the bot does unasked: digests and watches."""
