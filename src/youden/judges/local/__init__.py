"""Judges that need no provider: files, simulations and code."""
