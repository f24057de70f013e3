"""Criteria, and the hashes that bind labels and verdicts to them."""
