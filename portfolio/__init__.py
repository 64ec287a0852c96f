"""Limits, optimisers, walk-forward accounting and trades."""
