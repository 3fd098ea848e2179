"""What only Acme knows about why its things stay large."""
