"""Renders the pages of the document tree, and statements, in each of their formats."""
