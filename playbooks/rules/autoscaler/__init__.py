"""What is wrong with Cluster Autoscaler as a whole."""
