"""The HTTP API. It contains no SQL and no billing rules."""
