"""Experiments on a judge, one bias each."""
