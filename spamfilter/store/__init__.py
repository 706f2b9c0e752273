"""The database. docs/store.md describes the format, which later releases must be able to open."""
