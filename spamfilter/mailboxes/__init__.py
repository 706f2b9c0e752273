"""Mailboxes that people use, which `sync` reads again and again, and never changes."""
