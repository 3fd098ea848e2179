"""What plug-ins are shown, what they may say, and how that is weighed. `bot` finds and calls them."""
