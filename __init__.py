"""Covariance estimation, portfolio weights and risk reports for equity portfolios."""
