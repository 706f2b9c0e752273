"""Allow and block lists, and rules."""
