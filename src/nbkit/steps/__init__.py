"""What the notebooks and the commands call."""
