"""Showing a report. Nothing here computes a figure."""
