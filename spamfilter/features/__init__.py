"""`Mail` to hashed features."""
