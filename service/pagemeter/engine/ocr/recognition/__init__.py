"""Reads the image of one line, and corrects the reading by its ink."""
