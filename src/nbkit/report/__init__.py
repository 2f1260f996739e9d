"""Findings as terminal text, notebook tables, HTML, JUnit and JSON."""
