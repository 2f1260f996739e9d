"""Child processes and progress."""
