"""What one answer read, saved so that it can be given again anywhere. docs/bundles.md has the format."""
