"""Why a node stays. Cluster Autoscaler publishes no reason per node, so it is recomputed."""
