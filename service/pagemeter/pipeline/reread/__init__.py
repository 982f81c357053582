"""Has the model that a request names read what the local engine could not.

regions     choose what to send: gaps, doubtful lines, formulas, or a page that is unread
cutting     make `crops` of those from the rendered page, within the page's `limits`
calls       ask the model, twice where its answer needs confirming
checks      reject an answer that may be invented, or whose `latex` could do more than typeset
alignment   find our sure words in an answer, and so what it says in the gaps between them
merging     write that into the tree

`step.py` runs them.
"""
