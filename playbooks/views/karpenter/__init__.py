"""Karpenter as it runs in this cluster, or as EKS Auto Mode runs it: its nodes, pools and launches."""
