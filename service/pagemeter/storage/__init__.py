"""Uploaded files and stored results."""
