"""Clients for the public sources of prices, index members and interest rates."""
