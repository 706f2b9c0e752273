"""The `db` commands: keeping the database safe, sound and small."""
