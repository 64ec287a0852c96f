"""Finding and treating defects in prices."""
