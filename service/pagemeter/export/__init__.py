"""Serializes a page, and writes a result in each of its formats."""
