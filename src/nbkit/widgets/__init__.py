"""The face for a browser: clicks in, a report out."""
