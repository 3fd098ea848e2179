"""What the bot does unasked: digests, watches and samples."""
