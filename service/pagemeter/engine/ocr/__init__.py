"""Detects and recognizes the text in an image."""
