"""Generates the manual's reference pages, and checks its links."""
