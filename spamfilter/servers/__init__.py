"""The servers that mail programs talk to."""
