"""Fuzzes the parsers that are this project's own: `python -m fuzz --help`."""
