"""Groups, their instances and nodes, and Cluster Autoscaler, gathered from a World."""
