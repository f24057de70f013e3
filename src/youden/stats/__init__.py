"""Estimators for pass rates and differences under an imperfect judge."""
