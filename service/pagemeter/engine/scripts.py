"""Facts about writing systems."""

import re
from typing import Final

CHINESE_OR_JAPANESE: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
RIGHT_TO_LEFT: Final = re.compile(
    "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
)


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are of a right-to-left script."""
    if text.isascii():
        return False
    letters = "".join(filter(str.isalpha, text))
    return 2 * len(RIGHT_TO_LEFT.findall(letters)) > len(letters)
