"""Runs inside the stack under test, and only records facts.

It must work on Python 3.6 with the standard library, NumPy and the stack's framework. It is copied
out of nbkit under another name, so its imports are relative.
"""
