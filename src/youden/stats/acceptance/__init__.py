"""Whether a judge agrees with the experts well enough to be used."""
