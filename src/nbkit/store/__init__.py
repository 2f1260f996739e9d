"""What nbkit keeps on disk, and what it must never keep."""
