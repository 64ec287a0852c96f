"""Prefect flows: ingest, backfill and rebalance."""

from .. import tasks  # noqa: F401  Switches Prefect's telemetry off before a flow imports it.
