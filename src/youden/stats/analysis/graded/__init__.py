"""Criteria whose verdicts come in grades: pairs (loss, tie, win) and ordinal levels."""
