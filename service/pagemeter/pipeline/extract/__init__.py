"""Extracts fields from the pages that were read. A failure here refunds only its own line.

tasks    what runs in a worker process
calls    ask the operator's model for the values of a caller's schema, a part at a time
limits   bound what those calls cost

`step.py` runs them.
"""
