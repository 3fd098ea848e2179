"""What an HPA would do with other settings: the replay again, on a changed copy. Nothing is written."""
