"""Finds a page's structure from the boxes of its words: its lines, and its blocks.

`blocks` lists the stages. They work on an upright page, and measure distances in ems.
"""
