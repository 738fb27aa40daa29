"""Nonparametric decision rules."""
