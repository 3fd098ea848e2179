"""Everything that touches the world. No module here is public."""
