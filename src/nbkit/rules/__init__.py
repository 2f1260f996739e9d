"""From facts to findings. Every function here is pure."""
