"""How often each interval holds the truth, and how wide it is."""
