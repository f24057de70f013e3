"""Pass, fail or inconclusive: which checks are asked for, the figure behind each, and the decision."""
