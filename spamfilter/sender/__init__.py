"""Who sent a message."""
