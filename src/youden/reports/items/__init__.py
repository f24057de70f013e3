"""The list of failures, ungraded items and disagreements in report.html."""
