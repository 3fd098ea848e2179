"""The controllers' decisions, computed again from their inputs."""
