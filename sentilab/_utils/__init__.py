"""Small helpers with no knowledge of texts or experiments."""
