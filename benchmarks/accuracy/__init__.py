"""Scores the engine on real documents, and compares each with its committed baseline.

samples      the documents, and the measures of each kind
measures     how well an answer agrees with the truth, with `rendering` for what Markdown shows
checks       the same for documents whose truth is a list of things to check
reading      runs the engine, with `cache` for what need not be computed again
"""
