"""The strategy model and the error types."""
