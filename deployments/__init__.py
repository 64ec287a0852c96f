"""Schedules, the scheduled flow, and ready strategies for the S&P 500 and the Hang Seng Index."""

from .. import tasks  # noqa: F401  Switches telemetry off before Prefect is imported.
