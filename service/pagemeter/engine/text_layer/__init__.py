"""Reads a PDF's page from its own text, as far as that is correct and complete.

glyphs         the layer's characters and their boxes, with `actual_text` and `handles`
visibility     which of them a reader sees, and `covers` for which of the others are redacted
words          the glyphs corrected by `symbols`, `overlaps`, `vertical`, `spacing` and `baselines`,
               then grouped, with `normalize` and `transform`, and joined into `phrases`
fields         a form's values, with `annotations`, and `checkboxes` for a flattened form's ticks
font_check     whether a font draws the characters that it claims: by their `shapes`, or else by
               OCR, with `glyph_verification` for numbers
ocr_regions    what else is drawn on the page, and might be text
steps          these as stages, over a `state`
links          the URLs of the page's link annotations
regions        what OCR is given, unless it is `line_art`, and what of its reading is kept
"""
