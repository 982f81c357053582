"""Facts about writing systems."""

import re
from typing import Final

CHINESE_OR_JAPANESE: Final = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
RIGHT_TO_LEFT: Final = re.compile(
    "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
)
LATIN_TWINS: Final = dict(
    zip(
        "АВЕКМНОРСТХаеорсухΑΒΕΖΗΙΚΜΝΟΡΤΥΧο",  # noqa: RUF001
        "ABEKMHOPCTXaeopcyxABEZHIKMNOPTYXo",
        strict=True,
    )
)
"""The Cyrillic and Greek letters that cannot be told from Latin ones."""


def is_turned_hebrew(text: str) -> bool:
    """A Latin recognizer reads Hebrew better upside down than upright, as `LUA41` or `QIUCU`."""
    return any(re.fullmatch(r"(?=.*U)[ACGILQUcltu014]{4,}", word) for word in text.split())


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are of a right-to-left script."""
    if text.isascii():
        return False
    letters = "".join(filter(str.isalpha, text))
    return 2 * len(RIGHT_TO_LEFT.findall(letters)) > len(letters)
