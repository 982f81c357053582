"""Files of up to 50 MiB, each built to make one part of pdfcount work as hard as it can.

Work that is paid for in advance is refused at once if there is too much of it. So most files
hold many pieces that each fit the budget, and use it all up.
"""

import zlib
from collections.abc import Callable
from random import Random
from typing import Any

from tests.fixtures.pdf import (
    build_pdf,
    integers_in_one_comment,
    nested,
    page_tree,
    replaced,
)
from tests.fixtures.pdf_encryption import Encryption
from tests.fixtures.pdf_writer import (
    AVERAGE,
    NONE,
    PAETH,
    PLAIN,
    SUB,
    Encoding,
    Row,
    Writer,
    dictionary,
    ref,
    spell,
)

KIB, MIB = 2**10, 2**20
FULL = 50 * MIB - 64 * KIB
# Just under the largest value that is parsed.
LARGE = 4 * MIB - KIB


def filled(unit: bytes, size_bytes: int = LARGE) -> bytes:
    return unit * (size_bytes // len(unit))


def in_root(value: bytes) -> bytes:
    return bytes(build_pdf(3, root={"X": value}))


def in_each_page(value: bytes, key: str = "X") -> bytes:
    return bytes(build_pdf(FULL // (len(value) + 200), page={key: value}))


def with_kids(kids: list[bytes], objects: dict[int, bytes] | None = None, **options: Any) -> bytes:
    """/Kids is an object of its own, so that it is the walk that reads it."""
    objects = {4: spell(kids)} | (objects or {})
    return bytes(build_pdf(1, count=len(kids), root={"Kids": ref(4)}, objects=objects, **options))


def bomb(size_bytes: int, layers: int = 1) -> bytes:
    stored = bytes(size_bytes)
    for _ in range(layers):
        stored = zlib.compress(stored)
    filters = [b"/FlateDecode"] * layers
    return bytes(
        build_pdf(3, layout="stream", encoding=PLAIN, edit=lambda _: stored, Filter=filters)
    )


def page_per_stream(pages: int, padding: bytes, lock: Any = None, **packing: Any) -> bytes:
    objects = page_tree(pages)
    writer = Writer(first_spare=len(objects) + 1, seal=lock and lock.seal)
    writer.add_all({number: objects.pop(number) for number in (1, 2)})
    for number, body in objects.items():
        writer.pack({number: body + padding}, **packing)
    return bytes(writer.xref_stream(**(lock.trailer if lock else {})))


def noise(size_bytes: int) -> bytes:
    return Random(0).randbytes(size_bytes)


def both_allowances() -> bytes:
    """The steps for decryption are used up, and then the others, on pages that are slow to walk."""
    lock, kids = Encryption(6), [ref(3), *[ref(4)] * 200_000]
    cropped = {"CropBox": [1, 1, 9, 9], "Rotate": 90, "UserUnit": 2}
    objects = page_tree(2, root={"Kids": kids, "Count": len(kids)}, page=cropped)
    writer = Writer(first_spare=5, seal=lock.seal)
    writer.pack({3: objects.pop(3) + noise(4 * MIB)}, encoding=PLAIN)
    writer.add_all(objects)
    return bytes(writer.xref_stream(**lock.trailer))


def predicted(predictor: int, *tags: int, columns: int) -> bytes:
    encoding = Encoding(predictor=predictor, tags=tags or (2,), columns=columns)
    pages, size_bytes = (60, 50 * KIB) if tags or predictor == 2 else (16, MIB)
    return page_per_stream(pages, noise(size_bytes), encoding=encoding)


def millions_of_rows() -> bytes:
    stored = zlib.compress(bytes([PAETH, 1]) * 16_000_000)
    options = {"Filter": b"/FlateDecode", "DecodeParms": dictionary(Predictor=14)}
    return bytes(build_pdf(3, layout="stream", encoding=PLAIN, edit=lambda _: stored, **options))


def huffman_tables() -> bytes:
    """Thousands of tiny blocks, each with a code of its own."""
    # Four empty dynamic blocks of 90 bits each, which zlib itself would never write.
    blocks = bytes.fromhex(
        "04c081000000000090ff6b100007020000000040feaf41001c080000000000f9bf060170200000000000e4ff1a"
    )
    stored = b"\x78\x9c" + filled(blocks, 400 * KIB)
    writer = Writer()
    for _ in range(64):
        writer.xref_stream(encoding=PLAIN, edit=lambda _: stored, Filter=b"/FlateDecode")
    return bytes(writer)


def before_trailer(text: bytes) -> bytes:
    return bytes(replaced(build_pdf(3), b"trailer", text + b"trailer"))


def sections(**trailer: Any) -> bytes:
    writer = Writer()
    writer.add_all(page_tree(3))
    for _ in range(64):
        writer.xref_stream(**trailer)
    return bytes(writer)


def under_1024_hybrids() -> bytes:
    return bytes(build_pdf(60_000, updates=[({70_000: b"0"}, "hybrid")] * 1023))


def listed_by_1024_sections(times: int) -> bytes:
    writer, objects = Writer(), page_tree(500)
    writer.add_all(objects)
    rows = writer.rows
    for _ in range(1023):
        writer.rows = dict(rows)
        writer.xref_stream(Index=[0, len(rows)] * times)
    writer.rows = rows
    return bytes(writer.table())


def many_members() -> bytes:
    pairs = b"".join(b"%d 0 " % number for number in range(10**6, 10**6 + 50_000))
    return page_per_stream(30, b"", header=lambda first: first + pairs, N=50_001)


def doubling_tree() -> bytes:
    """2**30 pages, from 30 nodes that each list the next one twice."""
    nodes = {10 + n: dictionary(Kids=[ref(11 + n)] * 2, Count=2 ** (30 - n)) for n in range(30)}
    return with_kids([ref(10)], nodes | {40: b"<</A 0>>"})


def long_chain() -> bytes:
    nodes = {n: dictionary(Kids=[ref(n + 1)], Count=1) for n in range(10, 300_000)}
    return with_kids([ref(10)], nodes)


def pages_at_every_depth() -> bytes:
    pages = [b"<</A 1 0 R/B 1 0 R>>"] * 1200
    nodes = {n: dictionary(Kids=[*pages, ref(n + 1)], Count=1) for n in range(10, 73)}
    return with_kids([ref(10)], nodes | {73: b"<</A 0>>"})


def shared_kids() -> bytes:
    nodes = {n: dictionary(Kids=ref(9), Count=1000) for n in range(10, 10_000)}
    return with_kids(list(map(ref, nodes)), nodes | {9: b"[%s]" % (b"3 0 R " * 1000)})


def behind_references() -> bytes:
    chain = {n: ref(n + 1) for n in range(10, 40)} | {40: b"/Page"}
    return with_kids([dictionary(Type=ref(10))] * 100_000, chain)


def different_boxes() -> bytes:
    boxes = [b"<</MediaBox[0 0 %d.5 9]/CropBox[1 1 %d.5 8]>>" % (n, n) for n in range(80_000)]
    return with_kids(boxes)


def damaged_boxes() -> bytes:
    """Each box is a string that runs to the limit."""
    boxes = dict.fromkeys(range(10, 5000), b"(") | {5000: filled(b"\\a", 8 * MIB)}
    return with_kids([dictionary(MediaBox=ref(n)) for n in boxes], boxes)


def overlapping_objects() -> bytes:
    """Each page holds all the later ones in a comment."""
    writer, numbers = Writer(), range(10, 50_000)
    writer.add_all(page_tree(1, root={"Kids": list(map(ref, numbers))}))
    for number in numbers:
        writer.rows[number] = Row(1, len(writer.data))
        writer.data += b"%d 0 obj<<%%" % number
    writer.lines(b"", b"/A 0>>", b"endobj")
    return bytes(writer.table())


def full_heap_then_bomb(entry: bytes, entries: int) -> bytes:
    """Spends nearly all steps on values that are kept, and then inflates all that it may."""
    objects = page_tree(31)
    last = {33: objects.pop(33) + bytes(40 * MIB)}
    page = b"<<%s>>" % b"".join(entry % n for n in range(entries // 30))
    writer = Writer(first_spare=40)
    writer.add_all(objects | dict.fromkeys(range(3, 33), page))
    writer.pack(last)
    writer.data += bytes(FULL - len(writer.data))
    return bytes(writer.xref_stream())


HOSTILE: dict[str, Callable[[], bytes]] = {
    # Streams
    "a bomb of 512 MiB": lambda: bomb(512 * MIB),
    "a bomb in a bomb": lambda: bomb(256 * MIB, layers=2),
    "64 sections of 1 MiB bombs": lambda: sections(edit=lambda rows: rows + bytes(MIB)),
    "20,000 small bombs": lambda: page_per_stream(20_000, bytes(2 * KIB)),
    "30,000 tiny object streams": lambda: page_per_stream(30_000, b""),
    "tiny Huffman blocks": huffman_tables,
    "object streams of 50,000 members": many_members,
    "comments in their headers": lambda: page_per_stream(
        30, b"", header=lambda pairs: pairs + filled(b"%\n", 100 * KIB)
    ),
    "16 million Paeth rows": millions_of_rows,
    "narrow Paeth rows": lambda: predicted(14, PAETH, columns=1),
    "wide Paeth rows": lambda: predicted(14, PAETH, columns=1000),
    "mixed rows": lambda: predicted(15, NONE, SUB, AVERAGE, columns=1),
    "narrow TIFF rows": lambda: predicted(2, columns=1),
    "narrow Up rows": lambda: predicted(12, columns=1),
    "wide Up rows": lambda: predicted(12, columns=200_000),
    # Encryption
    "RC4 streams": lambda: page_per_stream(40, noise(256 * KIB), Encryption(3), encoding=PLAIN),
    "AES-256 streams": lambda: page_per_stream(300, noise(64 * KIB), Encryption(6), encoding=PLAIN),
    "tiny RC4 streams": lambda: page_per_stream(12_000, b"", Encryption(3)),
    "tiny AES-256 streams": lambda: page_per_stream(12_000, b"", Encryption(6)),
    "tiny AES-128 streams": lambda: page_per_stream(12_000, b"", Encryption(4)),
    "both allowances of steps": both_allowances,
    "escapes in /U": lambda: build_pdf(
        3, encryption=Encryption(3, entries={"U": b"(%s)" % filled(b"\\1", MIB)})
    ),
    # Xref sections
    "12 million subsections": lambda: before_trailer(filled(b"9 0\n", FULL)),
    "2 million subsections of one": lambda: before_trailer(
        filled(b"9 1\n0000000000 00000 n \n", FULL)
    ),
    "2.6 million entries": lambda: before_trailer(
        b"9 2600000\n" + b"0000000000 00000 n \n" * 2_600_000
    ),
    "8 million uneven entries": lambda: before_trailer(b"9 8000000\n" + b"0 0 n\n" * 8_000_000),
    "subsections in /Index": lambda: sections(Index=b"[%s]" % filled(b"300 300 ", 200 * KIB)),
    "a tree under 1,024 hybrids": under_1024_hybrids,
    "pages in each of 1,024 sections": lambda: listed_by_1024_sections(1),
    "the same, twice in each": lambda: listed_by_1024_sections(2),
    # Values
    "a number of 50 MiB": lambda: build_pdf(3, count=filled(b"9", FULL)),
    "numbers of 4 MiB": lambda: in_each_page(filled(b"9")),
    "a string of 50 MiB": lambda: in_root(b"(%s)" % filled(b"a", FULL)),
    "items nested in the root": lambda: in_root(b"<<%s>>" % filled(b"0 0 ", 3 * MIB)),
    "strings of escapes": lambda: in_each_page(b"(%s)" % filled(b"\\a")),
    "strings of parentheses": lambda: in_each_page(b"(%s)" % filled(b"()")),
    "names of escapes": lambda: in_each_page(b"/" + filled(b"#41", 300 * KIB)),
    "an array of 50 MiB": lambda: in_root(b"[%s]" % filled(b"0 ", FULL)),
    "arrays of arrays": lambda: in_each_page(b"[%s]" % filled(b"[]")),
    "arrays of strings": lambda: in_each_page(b"[%s]" % filled(b"()")),
    "boxes of integers": lambda: in_each_page(b"[%s]" % filled(b"300 "), "MediaBox"),
    "boxes of words": lambda: in_each_page(b"[%s]" % filled(b"1e "), "MediaBox"),
    "50 MiB of brackets": lambda: in_root(filled(b"[", FULL)),
    "one key, again and again": lambda: in_each_page(filled(b"0/N[[[0]]]/X ") + b"0"),
    "a full heap, then a bomb": lambda: full_heap_then_bomb(b"/\xfe%x 300 300 R", 420_000),
    "the same, in arrays": lambda: full_heap_then_bomb(b"/%x[]", 460_000),
    "the same, after junk": lambda: b"junk" + full_heap_then_bomb(b"/%x 300 300 R", 200_000),
    # Regular expressions
    "50 MiB of comments": lambda: b"%PDF-" + filled(b"\n%", FULL) + b"\nstartxref 0\n",
    "comments after a key": lambda: in_each_page(filled(b"%\n") + b"0"),
    "comments after an integer": lambda: in_each_page(b"0" + filled(b"%\n")),
    "almost a reference": lambda: in_each_page(b"[0 0%s]" % filled(b"%\n"), "MediaBox"),
    "almost a number": lambda: in_each_page(filled(b"9") + b"x"),
    "almost an /ID": lambda: in_each_page(b"[<%s>0]" % filled(b"0")),
    "almost flat arrays": lambda: in_each_page(filled(b"[%s[]]/X" % (b"0" * 255)) + b" 0"),
    "almost an update": lambda: build_pdf(3) + filled(b"1" * 18 + b" ", 1023 * KIB) + b"x",
    "integers in one comment": lambda: integers_in_one_comment(20_000, LARGE - 40_000),
    "overlapping objects": overlapping_objects,
    # Page trees
    "300,000 pages": lambda: build_pdf(300_000),
    "300,000 direct pages": lambda: with_kids([b"<</A 0>>"] * 300_000),
    "one page 200,000 times": lambda: with_kids([ref(3)] * 200_000),
    "one cropped page 200,000 times": lambda: with_kids(
        [ref(3)] * 200_000, page={"CropBox": [1, 1, 9, 9], "Rotate": 90, "UserUnit": 2}
    ),
    "one page with a 4 MiB box": lambda: with_kids(
        [ref(3)] * 200_000, page={"MediaBox": b"[0 0 9 9%s]" % filled(b" ")}
    ),
    "pages behind 32 references": behind_references,
    "80,000 different boxes": different_boxes,
    "5,000 damaged boxes": damaged_boxes,
    "1,000 branches, 64 deep": lambda: build_pdf([nested(63)] * 1000),
    "pages at every depth": pages_at_every_depth,
    "300,000 levels": long_chain,
    "a billion pages from 30 nodes": doubling_tree,
    "10,000 nodes share their /Kids": shared_kids,
}
