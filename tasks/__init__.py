"""Prefect tasks, task runners and the embedded server."""
