"""Answer a PDF's page from its own text, as far as that is true and complete.

words     what the layer says, and where; with spans and spelling
trust     whether a font draws the letters that it claims
residue   what else is on the page, and might be text
survey    the three together: the words to keep, and the places left for OCR
phrases   words into phrases and lines
reading   the page's transcript
"""
