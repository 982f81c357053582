"""Violations of the standard that leave the count unambiguous. Every file here has three pages."""

import pytest

from pdfcount import count_pages, read_pages
from tests.fixtures.pdf import (
    PAGE,
    build_pdf,
    count_behind,
    nested,
    page_tree,
    replaced,
    startxref,
    with_row,
    with_startxref,
)
from tests.fixtures.pdf_writer import PLAIN, Encoding, Row, Writer, dictionary, ref

GOOD = build_pdf(3)
GOOD_STREAM = build_pdf(3, layout="stream")
UNTYPED = {"Type": None}
UNENDED = Encoding(end_marker=False)


def offsets_on_comments():
    writer = Writer()
    for number, body in page_tree(3).items():
        comment = len(writer.data)
        writer.lines(b"% 9 0 obj")
        writer.add(number, body)
        writer.rows[number] = Row(1, comment)
    comment = len(writer.data)
    writer.lines(b"% the table")
    return with_startxref(writer.table(), comment)


def prev_on_white_space():
    writer = Writer()
    writer.add_all(page_tree(3))
    writer.table()
    return writer.table(Prev=writer.prev - 1)


def unlisted_copy():
    writer = Writer()
    writer.add_all(page_tree(3))
    writer.lines(b"2 0 obj", page_tree(1)[2], b"endobj")
    return writer.table()


def length_is_indirect():
    writer = Writer(first_spare=10)
    writer.pack(page_tree(3), encoding=PLAIN, Length=ref(9))
    writer.add(9, len(writer.data.partition(b"stream\n")[2].rpartition(b"\nendstream")[0]))
    return writer.xref_stream()


def unordered_subsections():
    lines = GOOD.split(b"\n")
    at = lines.index(b"0 6")
    lines[at : at + 7] = [b"3 3", *lines[at + 4 : at + 7], b"0 3", *lines[at + 1 : at + 4]]
    return b"\n".join(lines)


def packed(**packing):
    return build_pdf(3, layout="packed", packing=packing)


def with_root_entry(text):
    return build_pdf(3, root={"Extra": text})


ACCEPTED = {
    # The ends of the file
    "junk before the header": b"x" * 1024 + GOOD,
    "1 MiB of NULs after %%EOF": GOOD + bytes(2**20),
    "a web page after %%EOF": GOOD + b"<html>1 2 3</html>\r\n0\r\n\r\n",
    "no %%EOF after a whole startxref": GOOD.removesuffix(b"%%EOF\n"),
    "nor after an update's": build_pdf(2, updates=[page_tree(3)]).removesuffix(b"%%EOF\n"),
    "startxref right after the trailer": replaced(GOOD, b"\nstartxref", b"startxref"),
    "startxref on one line": replaced(GOOD, b"startxref\n", b"startxref "),
    # Offsets
    "startxref on white space": with_startxref(GOOD, startxref(GOOD) - 1),
    "startxref on white space, stream": with_startxref(GOOD_STREAM, startxref(GOOD_STREAM) - 1),
    "/Prev on white space": prev_on_white_space(),
    "/Prev 0": build_pdf(3, Prev=0),
    "object offset on white space": with_row(2, shift=-1),
    "offsets on comments": offsets_on_comments(),
    # Tables
    "trailer<<": replaced(GOOD, b"trailer\n", b"trailer"),
    "19-byte entries": build_pdf(3, entry_ends=[b"\n"]),
    "21-byte entries": build_pdf(3, entry_ends=[b" \r\n"]),
    "entries of mixed widths": build_pdf(3, entry_ends=[b" \n", b"\n", b" \r\n"]),
    "unpadded entry": replaced(GOOD, b"0000000015 00000 n", b"15 0 n"),
    "empty subsection": replaced(GOOD, b"xref\n0 6", b"xref\n9 0\n0 6"),
    "unordered subsections": unordered_subsections(),
    "table starts at object 1": replaced(GOOD, b"0 6\n0000000000 65535 f \n", b"1 5\n"),
    "/Size too small": build_pdf(3, Size=1),
    "/Size too large": build_pdf(3, Size=10**17),
    "/Size missing": build_pdf(3, Size=None),
    "a hybrid's /Size too small, with no update": build_pdf(3, layout="hybrid", Size=1),
    # Streams
    "xref stream omits itself": build_pdf(3, layout="stream", lists_itself=False),
    "xref stream has spare rows": build_pdf(3, layout="stream", edit=lambda rows: rows * 2),
    "xref stream's /Size too large": build_pdf(3, layout="stream", Size=10**17),
    "xref stream has no end marker": build_pdf(3, layout="stream", encoding=UNENDED),
    "object stream has no end marker": packed(encoding=UNENDED),
    "object stream's /Length is indirect": length_is_indirect(),
    "comment in an object stream's header": packed(header=lambda pairs: pairs + b"% 9 9\n\0"),
    "padded number in an object stream's header": packed(header=lambda pairs: b"00" + pairs),
    "abbreviated filter": packed(Filter=b"/Fl"),
    "predictor 1": packed(DecodeParms=b"<</Columns 4>>"),
    "null parameters": packed(Filter=b"[/FlateDecode]", DecodeParms=b"[null]"),
    # Syntax
    "key repeats with the same value": with_root_entry(b"0 /Count 3"),
    "array repeats with other spacing": with_root_entry(b"0 /Kids [ 3 0 R\n4 0 R\n5 0 R ]"),
    "dictionary repeats": with_root_entry(b"0 /DecodeParms <</A (a)>> /DecodeParms <</A<61>>>"),
    "unread key repeats": build_pdf(3, catalog={"Lang": b"(en) /Lang (fr)"}),
    "key repeats in an unread dictionary": with_root_entry(b"<</Count 1 /Count 2>>"),
    "escapes in names": build_pdf(3, root={"Count": None, "C#6funt": 3, "Type": b"/P#61ges"}),
    "decoy in a comment": with_root_entry(b"0 % /Count 9 >>\n"),
    "decoy in a string": with_root_entry(rb"(a (/Count 9) \) >> endobj)"),
    "decoys in an array": with_root_entry(b"[" + b"0 " * 200 + b"(]) % ]\n <5d> <</A [] >> ]"),
    "comment inside a reference": build_pdf(3, catalog={"Pages": b"2 % two\n0 % zero\nR"}),
    "any byte in a nested name": with_root_entry(b"<</Font <</\x0b\x80\xff 9 0 R>> >>"),
    "every kind of value in a nested dictionary": with_root_entry(
        b"<</A 1 0 R/B[1 <<>> 2]/C(>>)/D<41>/E/ /F -.5 % /G\n/H<</I null>>>>"
    ),
    "garbled value of an unread key": with_root_entry(b"1.2.3"),
    "signed and padded /Count": build_pdf(3, count=b"+003"),
    "null /Parent and /Encrypt": build_pdf(3, root={"Parent": b"null"}, Encrypt=b"null"),
    "no endobj": GOOD.replace(b"endobj", b"      "),
    # Objects that are off the path
    "in-use entry with offset 0": build_pdf(3, rows={6: Row(1, 0)}),
    "damaged entry": replaced(build_pdf(3, rows={6: Row(1, 7)}), b"0000000007", b"-000000007"),
    "damaged entry that an update replaces": build_pdf(3, again=[2], updates=[page_tree(3)]),
    "unneeded object listed twice": build_pdf(3, objects={6: b"0"}, again=[6]),
    "damaged unneeded object": build_pdf(3, catalog={"Names": ref(6)}, objects={6: b"<< ("}),
    "unlisted copy of the root": unlisted_copy(),
    # The page tree
    "no /Type anywhere": build_pdf(3, catalog=UNTYPED, root=UNTYPED, page=UNTYPED),
    "a page listed twice": build_pdf(3, root={"Kids": [ref(3), ref(3), ref(4)]}),
    "direct kid": build_pdf(3, root={"Kids": [ref(3), ref(4), dictionary(Type=b"/Page")]}),
    # At the limits
    "64 levels of arrays and dictionaries": with_root_entry(b"[" * 63 + b"]" * 63),
    "64 levels of the tree": build_pdf([PAGE, PAGE, nested(63)]),
    "1,024 sections": build_pdf(3, updates=[{9: b"0"}] * 1023),
    "32 reference hops": count_behind(32),
}


@pytest.mark.parametrize("document", ACCEPTED.values(), ids=list(ACCEPTED))
def test_error_is_tolerated(document):
    assert count_pages(document) == 3
    assert len(read_pages(document)) == 3
