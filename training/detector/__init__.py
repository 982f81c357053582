"""Trains the line detector on crops of generated pages."""
