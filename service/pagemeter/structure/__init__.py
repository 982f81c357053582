"""What spans pages. Each module takes what it needs from one page at a time, and then decides.

running_headers   the text that repeats in the margins
outline           the title, and each heading's level
"""
