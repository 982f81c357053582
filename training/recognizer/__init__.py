"""Trains our line recognizer on generated lines: `make train-recognizer`.

texts    what the lines say
glyphs   sets a text in a font, with its raised digits, checkboxes and rules
wear     crops the line as the detector would, and degrades it as scanners and cameras do
"""
