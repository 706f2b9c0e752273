"""The web page, the JSON API, and what monitoring reads. None of it holds filtering logic."""
