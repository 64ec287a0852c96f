"""Market data: sources, files, calendars, validation and excess returns."""
