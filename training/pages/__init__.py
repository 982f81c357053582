"""A seeded generator of documents in which the role of every word is known.

documents  whole documents: a `master`, with `prose`, `tables`, `forms`, `business` and `figures`
sheet      one document's dice, words, type and labels, with `words` and `values`
elements   the few things that a producer must be able to print
producers  Chromium and Typst, which print each word in a colour that is the number of its label
"""
