"""Answer a PDF's page from its own text, as far as that is true and complete.

words     what the layer says, and where
trust     whether a font draws the letters that it claims
residue   what else is on the page, and might be text
survey    the three together: the words to keep, and the places left for OCR
lines     words into lines, in reading order
reading   the page's transcript
"""
