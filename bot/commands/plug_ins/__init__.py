"""Finds installed plug-ins and calls them, so that none can take an answer down."""
