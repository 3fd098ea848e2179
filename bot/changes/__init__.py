"""A fix's way from proposal through approval to a verified result."""
