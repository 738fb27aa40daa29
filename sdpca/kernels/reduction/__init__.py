"""Choosing fewer, weighted centres to stand for the rows."""
