"""A project folder: its configuration, its users' tables and its runs."""
