"""From a study's verdicts and labels to the figures of a report."""
