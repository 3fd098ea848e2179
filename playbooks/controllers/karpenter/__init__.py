"""Karpenter's decisions as arithmetic. Upstream: pkg/controllers in kubernetes-sigs/karpenter, as of 1.14."""
