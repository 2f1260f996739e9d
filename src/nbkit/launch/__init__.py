"""Starts the payload and watches it."""
