"""Reads one page into a `Page`. It knows nothing of money, HTTP or SQL."""
