"""Judging the labelled items again, to catch a silent change of model."""
