"""Sorts mail into any number of kinds, on an axis apart from spam and ham."""
