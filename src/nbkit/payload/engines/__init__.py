"""The ways to train together. The module named after an engine offers its class as `ENGINE`."""
