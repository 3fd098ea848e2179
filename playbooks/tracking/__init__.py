"""Targets over time: samples, waste, and the digest."""
