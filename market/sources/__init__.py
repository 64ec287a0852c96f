"""Downloads from public sources."""
