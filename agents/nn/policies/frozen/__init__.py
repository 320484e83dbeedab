"""What stored agents of earlier releases are made of. None of it may change."""
