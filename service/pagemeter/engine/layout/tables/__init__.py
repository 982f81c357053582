"""Table detection and structure recognition, from the boxes of words and rules.

`detection` proposes regions. `columns`, `rows` and `spans` build the grid of each, and `checks`
rejects the grids that are charts, lists or prose.
"""
