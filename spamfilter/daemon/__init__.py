"""The processes: a supervisor, and the workers that it forks."""
