"""What one page may send to a model, second readings included. These bound what a page costs."""

import math
from typing import Final

CROPS_MAX: Final = 24
READINGS_MAX: Final = 2
# Two readings of a dense page, in a script that takes a token or more for each letter.
OUTPUT_TOKENS_MAX: Final = 12_000
# Most vision models make a token of each patch of about this size.
PATCH_PIXELS: Final = 28
# Two readings of a square page.
PATCHES_MAX: Final = 5_000
# Larger images are scaled down by most models.
SIDE_PIXELS_MAX: Final = 1568
# Each profile's longest prompt, with the chat template, is shorter.
PROMPT_TOKENS_MAX: Final = 100


def count_patches(width: int, height: int) -> int:
    return math.ceil(width / PATCH_PIXELS) * math.ceil(height / PATCH_PIXELS)
