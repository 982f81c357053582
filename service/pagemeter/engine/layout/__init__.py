"""Finds a page's structure from the boxes of its words."""
