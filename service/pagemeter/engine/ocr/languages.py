"""Which recognizer reads a language. The server imports this, so it loads no native library."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import Final, Self

from langcodes import Language

from pagemeter.errors import Code, Problem

# In ISO 639-3. The models lack Greek's accents, and most of those of Vietnamese and Yoruba.
_BUNDLED_NAMES: Final = """
    afr aze bos bre cat ces cos cym dan deu eng est eus fao fil fin fra fry gla gle glg hat hrv hun
    ind isl ita jpn kur lat lav lit ltz mlt mri msa nld nno nob nor oci pol por que roh ron slk slv
    spa sqi srp_latn swa swe tur uzb zho
"""
BUNDLED: Final = frozenset(_BUNDLED_NAMES.split())
# Languages that are written in two scripts, by Tesseract's name for the less usual one.
_SECOND_SCRIPTS: Final = {"aze_cyrl", "srp_latn", "uzb_cyrl"}
# Tesseract lists its orientation and equation models among its languages.
_NOT_LANGUAGES: Final = {"osd", "equ"}
_LISTING_SECONDS_MAX: Final = 30


def tesseract_name(language: str | None) -> str | None:
    """Tesseract's name for a code such as `ru` or `sr-Cyrl`. None: the bundled models read it."""
    if language is None:
        return None
    name, *subtags = re.split("[-_]", language.lower())
    with suppress(LookupError, ValueError):  # Tesseract also has names that ISO 639 lacks.
        name = Language.get(name).prefer_macrolanguage().to_alpha3()
    if subtags and f"{name}_{subtags[0]}" in _SECOND_SCRIPTS:
        name = f"{name}_{subtags[0]}"
    return None if name in BUNDLED else name


@dataclass(frozen=True)
class Languages:
    tesseract: frozenset[str] = frozenset()
    """The names of Tesseract's installed languages."""

    @classmethod
    def installed(cls) -> Self:
        """A Tesseract that is missing or broken has no languages."""
        command = ["tesseract", "--list-langs"]
        try:
            listing = subprocess.run(command, capture_output=True, timeout=_LISTING_SECONDS_MAX)
        except (OSError, subprocess.TimeoutExpired):
            return cls()
        return cls(frozenset(listing.stdout.decode().splitlines()[1:]) - _NOT_LANGUAGES)

    def check(self, language: str | None) -> None:
        name = tesseract_name(language)
        if name is None or name in self.tesseract:
            return
        added = {name for name in self.tesseract if tesseract_name(name) == name}
        codes = sorted(name.replace("_", "-") for name in BUNDLED | added)
        detail = f"This server cannot read the language '{language}'. It reads: {', '.join(codes)}."
        raise Problem(Code.INVALID_REQUEST, detail, languages=codes)
