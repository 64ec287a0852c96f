"""Risk statistics, calibration and the report."""
