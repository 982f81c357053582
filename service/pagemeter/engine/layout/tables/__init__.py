"""Table detection and structure recognition, from the boxes of words and rules.

`detection` proposes regions. `structure` builds the grid of each, from `columns`, `wrapping`,
`rows` and `spans`. `checks` rejects the grids that are charts, lists or prose.
"""
