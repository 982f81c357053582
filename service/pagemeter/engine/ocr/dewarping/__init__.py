"""Finds the perspective and the curl of a photographed page from its print alone.

slopes      measures the direction of the text in many small patches
rows        fits a smooth field to those directions
columns     fits a vanishing point to the edges that line up, once the rows are level
regression  the robust fit that both use
estimation  joins the two into a `Warp`, if the page needs one
"""
