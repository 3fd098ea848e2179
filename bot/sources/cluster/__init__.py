"""A live Kubernetes API."""
