"""Finds a page's blocks, their types and their order, with a small graph network.

frames, graphics    the text of each direction on an upright page, and its rules and drawings
segments, graph     the network's nodes, and their features, in ems
network             the network itself, which `training/layout` trains
prediction          its answers about nodes and pairs, which `clustering` turns into groups
roles, grids, figures, reading_order    what each group is, and where it goes
blocks              writes the groups as blocks
"""
