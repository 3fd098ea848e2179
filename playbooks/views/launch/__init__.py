"""A group's launches, from the request to a working node."""
