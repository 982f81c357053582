"""Takes stamps and watermarks off a scan, by their colour and their tone, and reads them.

Print is dark in every channel. Any other ink is drawn into an image of its own, and read there. If
it holds text that is oblique, or is large and crosses the print, that ink is erased from the page.
"""
