apiVersion: v2
name: scalewhy
description: A Slack bot that explains why workloads and node groups aren't shrinking, and applies approved fixes
type: application
version: 0.1.0
appVersion: "0.1.0"
