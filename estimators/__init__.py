"""Covariance and mean estimators."""
