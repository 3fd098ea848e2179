"""Rules about KEDA's ScaledObject."""
