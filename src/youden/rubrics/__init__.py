"""Criteria: reading, fingerprinting and the starters."""
