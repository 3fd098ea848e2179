"""Typed facts about a cluster, and the reports and fixes made from them."""
