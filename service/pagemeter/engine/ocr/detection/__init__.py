"""Finds the lines of an image, their direction, and the print that the detector missed."""
