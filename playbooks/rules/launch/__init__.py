"""Why instances do not come up, for a group, an instance or a pending pod."""
