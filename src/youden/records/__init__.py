"""The frozen types that the layers pass to each other, and their hashes."""
