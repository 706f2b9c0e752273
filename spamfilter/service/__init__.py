"""What every front end calls: filter a message, teach, edit the lists."""
