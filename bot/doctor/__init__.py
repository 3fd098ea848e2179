"""`scalewhy doctor`: checks a set-up, and writes nothing to any cluster or account."""
