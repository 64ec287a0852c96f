"""Schedules, alerts and the ready strategies."""
