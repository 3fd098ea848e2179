"""Cluster Autoscaler as it runs in this cluster."""
