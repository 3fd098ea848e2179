"""What speaks against "fine" or "it ends by itself": the controllers' own words, and what no replay models."""
