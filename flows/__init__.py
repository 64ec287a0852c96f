"""Prefect flows: ingest, backfill and rebalance."""
