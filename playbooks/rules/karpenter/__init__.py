"""What keeps Karpenter from removing a node, or from launching one."""
