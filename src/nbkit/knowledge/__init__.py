"""What is known of the software, as data."""
