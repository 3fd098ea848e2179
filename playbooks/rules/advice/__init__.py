"""Popular advice that does nothing, found applied."""
