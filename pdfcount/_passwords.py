"""The bytes that a writer may have made of a typed password."""

import stringprep
import unicodedata
from contextlib import suppress
from typing import Final

# A longer password is cut: up to revision 4 (Algorithm 2), and from revision 5 (Algorithm 2.A).
MD5_PASSWORD_BYTES_MAX: Final = 32
SHA_PASSWORD_BYTES_MAX: Final = 127

# Where PDFDocEncoding differs from Latin-1 (D.2).
_PDF_DOC_CODES: Final = {
    **dict(zip(map(ord, "˘ˇˆ˙˝˛˚˜"), range(0x18, 0x20), strict=True)),  # noqa: RUF001
    **dict(zip(map(ord, "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž"), range(0x80, 0x9F), strict=True)),  # noqa: RUF001
    ord("€"): 0xA0,
}
# Many writers ignore the standard, and use UTF-8 or their system's code page.
_OTHER_ENCODINGS: Final = (
    *("utf-8", "mac-roman"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 936, 949, 950)),
)


def encodings_of(password: str, revision: int) -> list[bytes]:
    """The standard's encoding comes first, and none is repeated."""
    if revision >= 5:
        # Many writers skip SASLprep.
        forms = [(_saslprep(password), "utf-8"), (password, "utf-8")]
    else:
        composed = unicodedata.normalize("NFC", password)
        forms = [(composed.translate(_PDF_DOC_CODES), "latin-1"), (password, "utf-8")]
        forms += [(composed, name) for name in _OTHER_ENCODINGS if not composed.isascii()]
    found = []
    for text, name in forms:
        with suppress(UnicodeEncodeError):
            found.append(truncate(text.encode(name), revision))
    return list(dict.fromkeys(found))


def truncate(password: bytes, revision: int) -> bytes:
    return password[: SHA_PASSWORD_BYTES_MAX if revision >= 5 else MD5_PASSWORD_BYTES_MAX]


def _saslprep(password: str) -> str:
    """RFC 4013's mapping and normalization. Its prohibitions are for whoever sets a password."""
    kept = (character for character in password if not stringprep.in_table_b1(character))
    spaced = "".join(" " if stringprep.in_table_c12(character) else character for character in kept)
    return unicodedata.ucd_3_2_0.normalize("NFKC", spaced)
