"""How far a judge can be trusted with the present outputs."""
