"""From text to facts, a file a format."""
