"""A font that draws nothing, in which every character has the same box.

Codes are given to characters as they appear, so any script fits, and the file maps only those used.
"""

import struct
from typing import Final

from pikepdf import Dictionary, Name, Pdf

# In thousandths of an em. The box is one em high, so a font size is a word's height.
EM: Final = 1000
ADVANCE: Final = 500
DESCENT: Final = -200
ASCENT: Final = EM + DESCENT

_NAME: Final = Name("/PagemeterGlyphless")
_BOX: Final = (0, DESCENT, ADVANCE, ASCENT)
# The CMap format allows no more in one block.
_BLOCK_ENTRIES_MAX: Final = 100


class GlyphlessFont:
    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, str] = {}
        self.dictionary = pdf.make_indirect(
            Dictionary(
                Type=Name.Font, Subtype=Name.Type0, BaseFont=_NAME, Encoding=Name("/Identity-H")
            )
        )

    def encode(self, text: str) -> str:
        """As hexadecimal digits. OCR knows far fewer characters than two bytes can number."""
        codes = self._codes
        return "".join(codes.get(c) or codes.setdefault(c, f"{len(codes) + 1:04X}") for c in text)

    def embed(self) -> None:
        """Call this once all the text is encoded."""
        pdf, program = self._pdf, _truetype()
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=_NAME,
            Flags=4,  # Symbolic: it is not limited to Latin.
            FontBBox=_BOX,
            ItalicAngle=0,
            Ascent=ASCENT,
            Descent=DESCENT,
            CapHeight=ASCENT,
            StemV=0,
            FontFile2=pdf.make_stream(program, Length1=len(program)),
        )
        descendant = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=_NAME,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor),
            DW=ADVANCE,
            CIDToGIDMap=pdf.make_stream(b"\0\0" + b"\0\1" * len(self._codes)),
        )
        self.dictionary.DescendantFonts = [pdf.make_indirect(descendant)]
        self.dictionary.ToUnicode = pdf.make_stream(self._to_unicode())

    def _to_unicode(self) -> bytes:
        entries = [f"<{code}> <{c.encode('utf-16-be').hex()}>" for c, code in self._codes.items()]
        lines = [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            "1 begincodespacerange <0000> <FFFF> endcodespacerange",
        ]
        for start in range(0, len(entries), _BLOCK_ENTRIES_MAX):
            block = entries[start : start + _BLOCK_ENTRIES_MAX]
            lines += [f"{len(block)} beginbfchar", *block, "endbfchar"]
        lines.append("endcmap CMapName currentdict /CMap defineresource pop end end")
        return "\n".join(lines).encode()


def _truetype() -> bytes:
    """The six tables that a PDF needs, for two glyphs: an empty `.notdef`, and ours.

    Ours is two contours of one point each, in opposite corners. They give PDFium a box to
    highlight, and leave no ink in a viewer that paints selected text.
    """
    version = 0x10000
    glyph = struct.pack(">h4h2HH2B2h2h", 2, *_BOX, 0, 1, 0, 1, 1, 0, ADVANCE, DESCENT, EM)
    tables = {
        b"glyf": glyph,
        b"head": struct.pack(
            ">4I2H16x4h2H3h", version, version, 0, 0x5F0F3CF5, 3, EM, *_BOX, 0, 1, 2, 0, 0
        ),
        b"hhea": struct.pack(
            ">I3hH6h10xH", version, ASCENT, DESCENT, 0, ADVANCE, 0, 0, ADVANCE, 1, 0, 0, 2
        ),
        b"hmtx": struct.pack(">4H", ADVANCE, 0, ADVANCE, 0),
        b"loca": struct.pack(">3H", 0, 0, len(glyph) // 2),
        b"maxp": struct.pack(">I6H16x", version, 2, 2, 2, 0, 0, 1),
    }
    directory, body = struct.pack(">I4H", version, len(tables), 64, 2, 32), b""
    for tag, table in tables.items():
        padded = table + bytes(-len(table) % 4)
        checksum = sum(word for (word,) in struct.iter_unpack(">I", padded)) % 2**32
        offset = 12 + 16 * len(tables) + len(body)
        directory += struct.pack(">4s3I", tag, checksum, offset, len(table))
        body += padded
    return directory + body
