"""Each file has one fault, and is refused for exactly that."""

import pickle

import pytest

from pdfcount import Reason, Refusal, count_pages, read_pages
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
    write_revision,
)
from tests.fixtures.pdf_writer import FREE, PLAIN, Encoding, Row, Writer, dictionary, ref

GOOD = build_pdf(3)
UPDATED = build_pdf(3, updates=[{2: page_tree(2)[2]}])
UP_ROWS = Encoding(predictor=12)


def streamed(**section):
    return build_pdf(3, layout="stream", **section)


def packed(**packing):
    return build_pdf(3, layout="packed", packing=packing)


def with_root(body):
    return build_pdf(3, objects={2: body})


def update_that_frees(number):
    writer = Writer()
    writer.add_all(page_tree(3))
    writer.table()
    writer.rows[number] = FREE
    return writer.table()


def update_that_lowers_a_generation(layout):
    writer = Writer()
    writer.add_all(page_tree(3))
    writer.add(2, page_tree(2)[2], generation=1)
    writer.table()
    return write_revision(writer, {2: page_tree(3)[2]}, layout)


def hybrid_update(**trailer):
    writer = Writer()
    write_revision(writer, page_tree(2))
    return write_revision(writer, page_tree(3), "hybrid", **trailer)


def freed_beside_its_hybrid_stream():
    writer = Writer()
    writer.pack(page_tree(3))
    stream = startxref(writer.xref_stream())
    writer.rows[2] = FREE
    return writer.table(Prev=None, XRefStm=stream)


def prev_loop_of_two():
    first = build_pdf(3, Prev=b"9999", updates=[{9: b"0"}])
    return replaced(first, b"9999", b"%04d" % startxref(first))


def offset_inside_the_number():
    writer = Writer()
    writer.add_all(page_tree(3) | {12: page_tree(1)[2]})
    writer.rows[2] = Row(1, writer.rows[12].place + 1)
    return writer.table()


def object_streams_in_a_row(length):
    """Each stream's /N is stored in the next."""
    writer = Writer(first_spare=200)
    writer.pack(page_tree(3), N=ref(100))
    for number in range(100, 100 + length):
        writer.pack({number: b"1"}, N=ref(number + 1))
    return writer.xref_stream()


# Refused by both functions. Each row also holds words that the message must contain.
REFUSED = {
    Reason.BAD_STARTXREF: {
        "none": (GOOD.replace(b"startxref", b""), "no startxref"),
        "beyond the window": (GOOD + bytes(1025 * 1024), "no startxref"),
        "end of a longer word": (b"xstartxref".join(UPDATED.rsplit(b"startxref", 1)), "no offset"),
        "joined to its number": (b"startxref".join(UPDATED.rsplit(b"startxref\n", 1)), "no offset"),
        "starts a comment": (b"%startxref".join(UPDATED.rsplit(b"startxref", 1)), "no offset"),
        "comment before its number": (with_startxref(GOOD, b"%%\n%d" % startxref(GOOD)), "offset"),
        "stray, after the last %%EOF": (UPDATED + b"startxref\n%d\n" % startxref(GOOD), "no %%EOF"),
        "no number": (with_startxref(GOOD, b"x"), "gives no offset"),
        "negative": (with_startxref(GOOD, -1), "gives no offset"),
        "cut inside the number": (GOOD.removesuffix(b"\n%%EOF\n"), "gives no offset"),
        "5,000 digits": (with_startxref(GOOD, b"9" * 5000), "gives no offset"),
        "past the end": (with_startxref(GOOD, 10**17), "no section"),
        "one too high": (with_startxref(GOOD, startxref(GOOD) + 1), "no section"),
        "at an ordinary object": (with_startxref(GOOD, 15), "no section"),
        "at another kind of stream": (streamed(Type=b"/Metadata"), "no section"),
    },
    Reason.MALFORMED: {
        "empty file": (b"", "no %PDF-"),
        "header too late": (b"x" * 1025 + GOOD, "no %PDF-"),
        "update cut before startxref": (UPDATED.rpartition(b"startxref")[0], "cut off"),
        "update cut in an object": (GOOD + b"2 0 obj\n<</Ty", "cut off"),
        "update cut in a header": (GOOD + b"2 0 o", "cut off"),
        "update of only a table, cut": (GOOD + b"xref\n2 1\n", "cut off"),
        "/Prev points nowhere": (build_pdf(3, Prev=20), "/Prev points at no"),
        "/Prev is a reference": (build_pdf(3, Prev=ref(3)), "/Prev is not"),
        "/Prev is negative": (build_pdf(3, Prev=-1), "/Prev is not"),
        "/Prev repeats": (build_pdf(3, Prev=b"0 /Prev 1"), "/Prev repeats"),
        "/XRefStm points at a table": (build_pdf(3, XRefStm=startxref(GOOD)), "/XRefStm points"),
        # Tables
        "off by one": (replaced(GOOD, b"0 6\n", b"1 6\n"), "off by one"),
        "fewer entries than stated": (replaced(GOOD, b"0 6\n", b"0 7\n"), "expected an xref entry"),
        "more entries than stated": (replaced(GOOD, b"0 6\n", b"0 5\n"), "expected a subsection"),
        "no trailer": (replaced(GOOD, b"trailer", b""), "expected a subsection"),
        "trailer is a number": (replaced(GOOD, b"trailer", b"trailer 1"), "not a dictionary"),
        "needed entry damaged": (replaced(GOOD, b"15 00000 n", b"15 00000 x"), "entry is damaged"),
        "listed twice in a table": (build_pdf(3, again=[2]), "listed twice"),
        "listed three times": (build_pdf(3, again=[2, 2]), "listed twice"),
        "listed twice in a stream": (streamed(again=[2]), "listed twice"),
        # Entries and headers
        "needed entry has offset 0": (with_row(1, place=0), "no object"),
        "offset of 64 bits": (
            streamed(widths=(1, 8, 2), catalog={"Pages": ref(9)}, rows={9: Row(1, 2**64 - 1)}),
            "no object",
        ),
        "offset past the end": (with_row(2, place=10**9), "no object"),
        "offset one too high": (with_row(2, shift=1), "no object"),
        "offset inside a longer number": (offset_inside_the_number(), "no object"),
        "header runs together": (replaced(GOOD, b"2 0 obj", b"2 00obj"), "no object"),
        "reference runs together": (build_pdf(3, catalog={"Pages": b"2 0R"}), "expected a key"),
        "header has another number": (replaced(GOOD, b"2 0 obj", b"7 0 obj"), "at 7 0 obj"),
        "header has another generation": (replaced(GOOD, b"2 0 obj", b"2 1 obj"), "at 2 1 obj"),
        "entry has another generation": (with_row(2, detail=1), "1 is listed"),
        "reference has another generation": (build_pdf(3, Root=ref(1, 1)), "1 is wanted"),
        "generation falls": (update_that_lowers_a_generation("table"), "higher generation"),
        "generation falls, packed": (update_that_lowers_a_generation("packed"), "higher gen"),
        # Syntax
        "/Count repeats": (build_pdf(3, count=b"3 /Count 2"), "/Count repeats"),
        "/Count repeats, escaped": (build_pdf(3, count=b"3 /C#6Funt 2"), "/Count repeats"),
        "/Count repeats as a real": (build_pdf(3, count=b"3.0 /Count 3"), "/Count repeats"),
        "/Count repeats after null": (build_pdf(3, count=b"null /Count 3"), "/Count repeats"),
        "/Kids repeats": (build_pdf(3, count=b"3 /Kids [3 0 R]"), "/Kids repeats"),
        "/Pages repeats": (build_pdf(3, catalog={"X": b"0 /Pages 3 0 R"}), "/Pages repeats"),
        "/Root repeats": (build_pdf(3, X=b"0 /Root 2 0 R"), "/Root repeats"),
        **{
            f"/Pages repeats, if {byte} is white space": (
                build_pdf(3, catalog={"X": b"0 /Pages%s 3 0 R" % byte}),
                "expected a key",
            )
            for byte in (b"\x0b", b"\x80", b"\xff")
        },
        "key without a value": (build_pdf(3, count=b""), "expected a key"),
        "value without a key": (build_pdf(3, count=b"3 4"), "expected a key"),
        "dictionary left open": (with_root(b"<</Count"), "expected a key"),
        "dictionary closed early": (build_pdf(3, count=b"3>> /Count 2"), "expected endobj"),
        "array left open": (build_pdf(3, root={"Kids": b"[3 0 R"}), "do not pair"),
        "stray bracket": (build_pdf(3, root={"X": b"[ > ]"}), "do not pair"),
        "outer array left open": (with_root(b"[1"), "expected a value or ]"),
        "string left open": (build_pdf(3, root={"X": b"(a"}), "never ends"),
        "inner dictionary left open": (build_pdf(3, X=b"<</A<<"), "never ends"),
        "empty object": (with_root(b""), "expected a value"),
        "object is a bracket": (with_root(b"]"), "expected a value"),
        "stream without a dictionary": (with_root(b"1 stream\n"), "no dictionary"),
        # Xref streams
        "/Length too short": (streamed(Length=5), "endstream"),
        "/Length too long": (streamed(Length=10**17), "endstream"),
        "/Length missing": (streamed(Length=None), "/Length is not"),
        "/W missing": (streamed(W=None), "/W is not"),
        "/W has two widths": (streamed(W=[1, 6]), "/W is not"),
        "/W is all zero": (streamed(W=[0, 0, 0]), "/W is not"),
        "/W is huge": (streamed(W=[1, 10**9, 1]), "/W is not"),
        "/W is negative": (streamed(W=[1, 4, -2]), "item of /W"),
        "/Index is odd": (streamed(Index=[0, 7, 9]), "pairs"),
        "no /Index and no /Size": (streamed(Size=None), "/Size is not"),
        "needed row missing": (streamed(edit=lambda rows: rows[:16]), "before its row"),
        "needed Up row missing": (streamed(edit=lambda r: r[:14], encoding=UP_ROWS), "its row"),
        "corrupt Flate": (streamed(encoding=PLAIN, Filter=b"/FlateDecode"), "corrupt"),
        "PNG tag 5": (streamed(encoding=Encoding(predictor=12, tags=(2, 5))), "tag 5"),
        "no columns": (streamed(DecodeParms=dictionary(Predictor=12, Columns=0)), "impossible"),
        "parameters are a number": (streamed(DecodeParms=12), "not a dictionary"),
        "too many parameters": (streamed(DecodeParms=b"[null null]"), "pair up"),
        # Object streams
        "another object at the index": (with_row(2, layout="packed", detail=2), "not at index"),
        "index past /N": (with_row(2, layout="packed", detail=5), "not at index"),
        "container is no stream": (with_row(2, layout="stream", kind=2, place=3), "not an object"),
        "container has another type": (packed(Type=b"/XObject"), "not an object stream"),
        "packed, generation 1": (build_pdf(3, layout="packed", Root=ref(1, 1)), "generation 0"),
        "/N too low": (packed(N=4), "not /N pairs"),
        "/N too high": (packed(N=6), "not /N pairs"),
        "/N huge": (packed(N=10**17), "do not fit"),
        "/First past the end": (packed(First=10**6), "do not fit"),
        "/First inside an object": (packed(First=40), "not /N pairs"),
        "/First inside a number": (packed(N=2, First=7), "not /N pairs"),
        "5,000 digits in the header": (packed(header=lambda h: b"9" * 5000 + h), "too long"),
        "twice in the header": (packed(N=6, header=lambda h: h + b"2 0 "), "listed twice"),
        "twice, once as 02": (packed(N=6, header=lambda h: h + b"02 0 "), "listed twice"),
        "objects overlap": (packed(header=lambda h: h.replace(b" 2 ", b" 2 1 9 "), N=6), "runs"),
        "object past the end": (packed(header=lambda h: b"1 9999" + h[3:]), "never ends"),
        "two integers in one object": (
            build_pdf(3, layout="packed", count=ref(9), objects={9: b"3 4"}),
            "something follows",
        ),
        "hybrid update with a small /Size": (hybrid_update(Size=7), "leaves out"),
        "hybrid update with no /Size": (hybrid_update(Size=None), "leaves out"),
        "huge number in a reference": (build_pdf(3, count=ref(2**32 + 2)), "number is over"),
        "huge number in a section": (build_pdf(3, objects={2**32 + 2: b"0"}), "number is over"),
        "huge number in an object stream": (
            packed(header=lambda pairs: pairs + b"4294967298 0 ", N=6),
            "number is over",
        ),
    },
    Reason.UNSUPPORTED_FILTER: {
        "LZW": (streamed(Filter=b"/LZWDecode"), "not FlateDecode"),
        "second in a chain": (packed(Filter=b"[/FlateDecode /DCTDecode]"), "not FlateDecode"),
        "predictor 3": (streamed(DecodeParms=dictionary(Predictor=3)), "predictor 3"),
        "4-bit TIFF": (streamed(DecodeParms=dictionary(Predictor=2, BitsPerComponent=4)), "4-bit"),
    },
    Reason.ENCRYPTED: {
        "table": (build_pdf(3, Encrypt=dictionary(Filter=b"/Adobe.PubSec")), "handler"),
        "stream": (streamed(Encrypt=dictionary(Filter=b"/Adobe.PubSec")), "handler"),
    },
    Reason.CYCLE: {
        "/Prev points at itself": (build_pdf(3, Prev="self"), "/Prev"),
        "/Prev of a stream points at itself": (streamed(Prev="self"), "/Prev"),
        "/Prev loop of two": (prev_loop_of_two(), "/Prev"),
        "references": (build_pdf(3, count=ref(8), objects={8: ref(9), 9: ref(8)}), "loop"),
        "object stream holds its own /Length": (packed(Length=ref(3)), "open itself"),
        "object stream holds itself": (with_row(6, layout="packed", kind=2, place=6), "itself"),
    },
    Reason.TOO_DEEP: {
        "1,025 sections": (build_pdf(3, updates=[{9: b"0"}] * 1024), "xref sections"),
        "65 levels of arrays": (build_pdf(3, root={"X": b"[" * 64 + b"]" * 64}), "nest"),
        "100,000 dictionaries": (build_pdf(3, root={"X": b"<</A" * 100_000}), "nest"),
        "33 reference hops": (count_behind(33), "references in a row"),
        "object streams in a row": (object_streams_in_a_row(3), "wait on one another"),
    },
    Reason.BAD_CATALOG: {
        "no /Root": (build_pdf(3, Root=None), "not a dictionary"),
        "unlisted": (build_pdf(3, Root=ref(9)), "not a dictionary"),
        "freed": (update_that_frees(1), "not a dictionary"),
        "of another type": (build_pdf(3, Root=ref(2)), "not a catalog"),
        "empty": (build_pdf(3, objects={1: b"<<>>"}), "not a catalog"),
    },
    Reason.BAD_PAGES: {
        "missing": (build_pdf(3, catalog={"Pages": None}), "not a dictionary"),
        "freed": (update_that_frees(2), "not a dictionary"),
        "freed by a hybrid's own table": (freed_beside_its_hybrid_stream(), "not a dictionary"),
        "entry of unknown type": (with_row(2, layout="stream", kind=3), "not a dictionary"),
        "a leaf": (build_pdf(3, catalog={"Pages": ref(3)}), "not of /Type"),
        "no /Kids": (build_pdf(3, root={"Kids": None}), "no /Kids"),
        "has a /Parent": (build_pdf([[PAGE], PAGE], catalog={"Pages": ref(3)}), "/Parent"),
        "nested key with no value": (build_pdf(3, root={"X": b"<</A>>"}), "no value"),
        "the same, deeper": (build_pdf(3, root={"X": b"[<</A<</B 1 0 R/C>>>>]"}), "no value"),
    },
    Reason.BAD_COUNT: {
        "missing": (build_pdf(3, root={"Count": None}), "not an integer"),
        "5,000 digits": (build_pdf(3, count=b"9" * 5000), "not an integer"),
        **{
            count: (build_pdf(3, count=count.encode()), "not an integer")
            for count in ["0", "-3", "3.0", "2.5", "3x", "true", "(3)", "/3", "[3]", "9 0 R"]
        },
        "over 32 bits": (build_pdf(3, count=2**32 + 3), "not an integer"),
    },
}


def kids(*links, **objects):
    return build_pdf(3, root={"Kids": links}, **objects)


def inner_node(**entries):
    node = dictionary({"Type": b"/Pages", "Kids": [ref(4), ref(5)], "Count": 2}, **entries)
    return kids(ref(3), ref(9), objects={9: node})


# These declare three pages, and only the walk finds the fault.
FALSE_COUNTS = {
    Reason.BAD_COUNT: {
        "too low": (build_pdf(4, count=3), "number 4"),
        "too high": (build_pdf(2, count=3), "number 2"),
        "untrue in an inner node": (inner_node(Count=1), "/Count is 1"),
        "missing in an inner node": (inner_node(Count=None), "not an integer"),
    },
    Reason.BAD_PAGES: {
        "null kid": (kids(ref(3), b"null", ref(5)), "not a dictionary"),
        "freed kid": (update_that_frees(4), "not a dictionary"),
        "kid of another type": (kids(ref(3), ref(4), ref(1)), "not of /Type /Page "),
        "/Page with /Kids": (inner_node(Type=b"/Page"), "with /Kids"),
        "/Pages without /Kids": (inner_node(Kids=None), "without /Kids"),
        "/Kids is a number": (inner_node(Kids=2), "not an array"),
        "empty kid": (build_pdf(3, objects={5: b"<<>>"}), "empty dictionary"),
        "kid behind two references": (build_pdf(3, objects={5: ref(4)}), "to a reference"),
    },
    Reason.CYCLE: {
        "root is its own kid": (kids(ref(3), ref(2), ref(5)), "met again"),
        "inner node twice": (
            build_pdf([[PAGE], PAGE], root={"Kids": [ref(3)] * 3}, count=3),
            "met",
        ),
        "direct node holds its own /Kids": (
            build_pdf(3, root={"Kids": ref(9)}, objects={9: [dictionary(Kids=ref(9), Count=3)]}),
            "met again",
        ),
    },
    Reason.TOO_DEEP: {"65 levels": (build_pdf([PAGE, PAGE, nested(64)]), "page tree")},
    Reason.MALFORMED: {"a page's offset is wrong": (with_row(4, shift=3), "no object")},
}


def each(table):
    rows = [
        pytest.param(document, reason, words, id=f"{reason}: {name}")
        for reason, cases in table.items()
        for name, (document, words) in cases.items()
    ]
    return pytest.mark.parametrize(("document", "reason", "words"), rows)


def refusal_of(read, document):
    with pytest.raises(Refusal) as refused:
        read(document)
    return refused.value


@each(REFUSED)
def test_refusal_names_its_reason(document, reason, words):
    for read in (count_pages, read_pages):
        refusal = refusal_of(read, document)
        assert refusal.reason is reason
        assert words in str(refusal)


@each(FALSE_COUNTS)
def test_only_the_walk_finds_a_false_count(document, reason, words):
    assert count_pages(document) == 3
    refusal = refusal_of(read_pages, document)
    assert refusal.reason is reason
    assert words in str(refusal)


def test_message_names_the_object_and_the_offset():
    document = build_pdf(3, count=b"3 /Count 2")
    message = f"malformed: key /Count repeats (object 2, offset {document.index(b'/Count 2')})"
    assert str(refusal_of(count_pages, document)) == message


def test_message_says_when_the_offset_is_within_an_object_stream():
    refusal = refusal_of(count_pages, build_pdf(3, layout="packed", count=b"3 /Count 2"))
    assert "(object 2, object stream 6, offset " in str(refusal)


@pytest.mark.parametrize("key", ["Type", "Filter", "N", "Length", "DecodeParms"])
@pytest.mark.parametrize("text", [b"/secret\x1b", b"(secret\x1b)", b"secret\x1b", b"0 secret\x1b"])
def test_message_never_quotes_the_file(key, text):
    message = str(refusal_of(count_pages, packed(**{key: text})))
    assert "secret" not in message
    assert message.isprintable()


def test_refusal_survives_pickling():
    refusal = refusal_of(count_pages, build_pdf(3, layout="packed", count=b"3 /Count 2"))
    copy = pickle.loads(pickle.dumps(refusal))
    assert (type(copy), copy.reason, str(copy)) == (Refusal, Reason.MALFORMED, str(refusal))


@pytest.mark.parametrize("reason", Reason)
def test_only_a_password_has_a_public_code_of_its_own(reason):
    expected = reason if reason == "password_required" else "unreadable_document"
    assert Refusal(reason, "").code == expected
