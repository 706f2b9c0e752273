"""A spam filter for mail servers. Only the names exported here are public."""

__version__ = "0.1.0"
__all__ = ["__version__"]
