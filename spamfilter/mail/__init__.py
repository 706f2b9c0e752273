"""Bytes to `Mail`, mailbox readers, and header editing."""
