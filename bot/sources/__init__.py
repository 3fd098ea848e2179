"""Where a World's facts come from."""
