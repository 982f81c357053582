"""Takes stamps and watermarks off a scan, by their colour and their tone, and reads them.

Print is dark in every channel. Any other ink is drawn into an image of its own, and read there. If
it holds text that is oblique, or is large and crosses the print, that ink is erased from the page.

lifting          reads the other ink, decides what is a stamp, and checks that erasing it helps
layer            divides the ink; `rendering` draws the other ink, and `erasing` removes it
watermark_lines  keeps a tiled watermark from setting the page's angle
overprints       reads a line again where coloured ink that is no stamp crosses it
"""
