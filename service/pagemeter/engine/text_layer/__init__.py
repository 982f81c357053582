"""Reads a PDF's page from its own text, as far as that is correct and complete.

words          the layer's words and their boxes, with `actual_text` and `normalize`
font_check     whether a font draws the characters that it claims
ocr_regions    what else is drawn on the page, and might be text
analysis       the three together: the words to keep, and the regions left for OCR
region_reader  OCR of those regions
"""
