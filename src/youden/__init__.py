"""Run LLM judges, check them against expert labels, and correct for their errors."""
