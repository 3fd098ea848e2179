"""Rules about the HorizontalPodAutoscaler."""
