"""Which recognizer reads a language. The server imports this, so it loads no native library."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Final, Self

from langcodes import Language

from pagemeter.datamodel.options import split_languages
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
# Of the languages that share a script, these are tried first.
_MOST_USED: Final = {"amh", "ara", "ben", "ell", "heb", "hin", "kat", "kor", "rus", "vie"}
_LISTING_SECONDS_MAX: Final = 30
# Each language that is tried costs a process. A server with more of one script needs `language`.
LANGUAGES_PER_SCRIPT_MAX: Final = 4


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
class Candidates:
    """The Tesseract languages that a page may be in."""

    scripts: tuple[tuple[str, ...], ...] = ()
    """The languages of each script, its most common one first."""
    named: frozenset[str] = frozenset()
    """Those that the caller named."""

    def without_latin(self) -> Self:
        """The bundled models read Latin letters better, unless the caller says otherwise."""
        kept = (names for names in self.scripts if self.named or script_of(names[0]) != "Latn")
        return replace(self, scripts=tuple(kept))


@cache
def script_of(name: str) -> str:
    """The ISO 15924 code of a Tesseract language's script, or its name if that is unknown."""
    with suppress(LookupError, ValueError):
        return Language.get(name).maximize().script or name
    return name


def _by_script(names: set[str]) -> tuple[tuple[str, ...], ...]:
    scripts: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: (name not in _MOST_USED, name)):
        scripts.setdefault(script_of(name), []).append(name)
    return tuple(tuple(group[:LANGUAGES_PER_SCRIPT_MAX]) for group in scripts.values())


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
        for code in split_languages(language):
            name = tesseract_name(code)
            if name is not None and name not in self.tesseract:
                codes = sorted(name.replace("_", "-") for name in BUNDLED | self._added)
                detail = f"This server cannot read the language '{code}'."
                detail += f" It reads: {', '.join(codes)}."
                raise Problem(Code.INVALID_REQUEST, detail, languages=codes)

    def candidates(self, language: str | None) -> Candidates:
        """Those that `language` names, or else all. It must have passed `check`."""
        named = {name for code in split_languages(language) if (name := tesseract_name(code))}
        return Candidates(_by_script(named or self._added), frozenset(named))

    @property
    def _added(self) -> set[str]:
        """The installed languages that the bundled models lack."""
        return {name for name in self.tesseract if tesseract_name(name) == name}
