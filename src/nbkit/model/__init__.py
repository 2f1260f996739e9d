"""Frozen data and its JSON form."""
