"""Which engine reads a language. The server imports this, so it loads no native library."""

import re
import subprocess
from functools import cache
from typing import Final

from pagemeter.errors import Code, Problem

# Each entry holds one language's codes: ISO 639-3, or Tesseract's own name, and then the others.
_BUNDLED_ENTRIES: Final = """
    afr/af aze/az bos/bs bre/br cat/ca ces/cs/cze cos/co cym/cy/wel dan/da deu/de/ger eng/en
    est/et eus/eu/baq fao/fo fil/tl/tgl fin/fi fra/fr/fre fry/fy gla/gd gle/ga glg/gl hat/ht
    hrv/hr hun/hu ind/id isl/is/ice ita/it jpn/ja kmr/ku/kur lat/la lav/lv lit/lt ltz/lb mlt/mt
    mri/mi/mao msa/ms/may/zsm nld/nl/dut nno/nn nob/nb nor/no oci/oc pol/pl por/pt que/qu roh/rm
    ron/ro/rum slk/sk/slo slv/sl spa/es sqi/sq/alb srp_latn swa/sw/swh swe/sv tur/tr uzb/uz
    zho/zh/chi/cmn
"""
# The bundled models lack Greek's accents, and most of those of Vietnamese and Yoruba.
_TESSERACT_ENTRIES: Final = """
    amh/am ara/ar/arb asm/as aze_cyrl bel/be ben/bn bod/bo/tib bul/bg div/dv dzo/dz ell/el/gre
    epo/eo fas/fa/per/pes guj/gu heb/he hin/hi hye/hy/arm iku/iu jav/jv kan/kn kat/ka/geo kaz/kk
    khm/km kir/ky kor/ko lao/lo mal/ml mar/mr mkd/mk/mac mon/mn mya/my/bur nep/ne/npi ori/or/ory
    pan/pa pus/ps rus/ru san/sa sin/si snd/sd srp/sr sun/su tam/ta tat/tt tel/te tgk/tg tha/th
    tir/ti ton/to uig/ug ukr/uk urd/ur uzb_cyrl vie/vi yid/yi yor/yo
"""
_NAMES: Final = {
    code: entry.split("/")[0]
    for entry in (_BUNDLED_ENTRIES + _TESSERACT_ENTRIES).split()
    for code in entry.split("/")
}
BUNDLED: Final = frozenset(entry.split("/")[0] for entry in _BUNDLED_ENTRIES.split())
RIGHT_TO_LEFT: Final = {"ara", "div", "fas", "heb", "pus", "snd", "syr", "uig", "urd", "yid"}
# Tesseract lists its orientation and equation models among its languages.
_NOT_LANGUAGES: Final = {"osd", "equ"}
_LISTING_SECONDS_MAX: Final = 30


def tesseract_name(language: str | None) -> str | None:
    """Tesseract's name for a code such as `ru` or `sr-Cyrl`. None: the bundled models read it."""
    if language is None:
        return None
    code, *subtags = re.split("[-_]", language.lower())
    name = _NAMES.get(code, code)
    if subtags and f"{name}_{subtags[0]}" in _NAMES:
        name = f"{name}_{subtags[0]}"
    return None if name in BUNDLED else name


@cache
def installed() -> frozenset[str]:
    """The languages of Tesseract, which are none if it is missing or broken."""
    command = ["tesseract", "--list-langs"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_LISTING_SECONDS_MAX)
    except (OSError, subprocess.TimeoutExpired):
        return frozenset()
    return frozenset(done.stdout.splitlines()[1:]) - _NOT_LANGUAGES


def check(language: str | None) -> None:
    name = tesseract_name(language)
    if name is None or name in installed():
        return
    added = {name for name in installed() if tesseract_name(name) == name}
    available = sorted(name.replace("_", "-") for name in BUNDLED | added)
    detail = f"This server cannot read the language '{language}'. It reads: {', '.join(available)}."
    raise Problem(Code.INVALID_REQUEST, detail, languages=available)
