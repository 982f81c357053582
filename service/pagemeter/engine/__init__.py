"""Reads one page into a `Page`. It knows nothing of money, HTTP or SQL.

`stages` lists the stages. `text_layer` takes a PDF's own text, `ocr` reads pixels, and `layout`
finds the structure of what they give.
"""
