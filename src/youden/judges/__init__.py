"""Asking judges for verdicts."""
