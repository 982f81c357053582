"""Hypothesis strategies: valid PDFs of every shape, and ways to damage them."""

import re
from dataclasses import replace
from typing import NamedTuple

from hypothesis import strategies as st

from tests.fixtures.pdf import LAYOUTS, PAGE, nested, page_tree
from tests.fixtures.pdf_encryption import SCHEMES
from tests.fixtures.pdf_writer import FLATE, NONE, PAETH, PLAIN, Encoding, Row, Writer, ref

GAPS = [b" ", b"\n", b"\r", b"\r\n", b"\t", b"\f", b"\0", b"   ", b"% /Count 9 >>\n"]
DECOYS = [
    None,
    rb"(/Count 9 (>>) \) endobj)",
    b"<2F436F756E74>",
    b"<</Type /Pages /Count 9 /Kids [[] (]) <<>>]>>",
    b"[-1.5 true null /Count 9]",
]
NUMBERS = [b"%d" % n for n in (-1, 0, 1, 2, 3, 9, 255, 65535, 2**31, 2**32 + 1, 10**18 - 1, 2**64)]
VALUES = b"null true 0 2.0 1e9 () (3) <33> [] [1] <<>> / /Page /Pages /Kids /Count".split()
VALUES += [ref(1), ref(2), ref(3), ref(2, 1), ref(999), b"[2 0 R]", b"[3 0 R 3 0 R]"]
COUNT, ARRAY = re.compile(rb"(?<=/Count )\d+"), re.compile(rb"\[[^\[\]]*\]")
VALUE = re.compile(rb"\d+ \d+ R|\d+|/\w+|\[[^\[\]]*\]|<<[^<>]*>>|<\w*>")


class Sample(NamedTuple):
    data: bytes
    widths: list[int]  # of its pages, in order; no two are alike
    encrypted: bool


def has_a_page(shape):
    return shape is PAGE or any(map(has_a_page, shape))


shapes = st.one_of(
    st.integers(1, 50).map(lambda pages: [PAGE] * pages),
    st.integers(1, 64).map(nested),
    st.lists(
        st.recursive(st.just(PAGE), lambda kids: st.lists(kids, max_size=3), max_leaves=6),
        min_size=1,
        max_size=4,
    ).filter(has_a_page),
)

# Revision 6's password hash is slow by design, so it has a property of its own.
# An encrypted file with no /ID is not valid.
QUICK_SCHEMES = [scheme for scheme in SCHEMES.values() if scheme.revision < 6 and scheme.file_id]
quick_schemes = st.none() | st.sampled_from(QUICK_SCHEMES)

encodings = st.sampled_from([PLAIN, FLATE, Encoding(predictor=12)]) | st.builds(
    Encoding,
    predictor=st.sampled_from([2, 10, 11, 12, 13, 14, 15]),
    tags=st.lists(st.integers(NONE, PAETH), min_size=1, max_size=4).map(tuple),
)


def pick(draw, choices):
    """Much cheaper than making a new `sampled_from` for each example."""
    return choices[draw(st.integers(0, len(choices) - 1))]


def draw_tree(draw):
    """A document's objects by number, and the widths of its pages."""
    objects = page_tree(draw(shapes), root={"Decoy": pick(draw, DECOYS)})
    pages = [number for number, body in objects.items() if b"/MediaBox" in body]
    objects |= {number: objects[number].replace(b"612", b"%d" % number) for number in pages}

    for movable in pick(draw, [(), (COUNT,), (ARRAY,), (COUNT, ARRAY)]):
        number = pick(draw, list(objects))
        if value := movable.search(objects[number]):
            link = max(objects) + 1
            objects[link] = value[0]
            objects[number] = spliced(objects[number], *value.span(), ref(link))
    return objects, pages


def write_objects(draw, writer, objects, layout):
    """They are dealt out among the object streams, if there are any, and the file itself."""
    streams = draw(st.integers(1, 3)) if layout in ("packed", "hybrid") else 0
    piles = streams + (not streams or draw(st.booleans()))
    for pile in range(min(piles, len(objects))):
        members = dict(list(objects.items())[pile::piles])
        if pile < streams:
            row = {"columns": draw(st.integers(1, 40)), "colors": draw(st.integers(1, 4))}
            writer.pack(members, encoding=replace(draw(encodings), **row))
        else:
            writer.add_all(members)


def write_section(draw, writer, layout, trailer):
    options = {}
    if layout in ("table", "hybrid"):
        options["entry_ends"] = [pick(draw, [b" \n", b" \r", b"\r\n"])]
    if layout != "table":
        used = [row for row in writer.rows.values() if row.kind]
        frees = any(number and not row.kind for number, row in writer.rows.items())
        options["widths"] = widths = (
            draw(st.integers(int(layout != "stream" or frees), 2)),
            draw(st.integers(2 if len(writer.data) < 2**16 else 3, 8)),
            draw(st.integers(int(any(row.detail for row in used)), 3)),
        )
        columns, colors = pick(draw, [(sum(widths), 1), (1, sum(widths)), (1, 1)])
        options["encoding"] = replace(draw(encodings), columns=columns, colors=colors)
    finish = {"table": writer.table, "hybrid": writer.hybrid}.get(layout, writer.xref_stream)
    return finish(**options, **trailer)


@st.composite
def pdfs(draw, schemes=quick_schemes, damaged=False):
    """A valid file, unless it is `damaged`: then one object is mutated before it is written.

    Each revision has a tree of its own, and writes only the objects that differ from the last.
    """
    scheme, gap = draw(schemes), pick(draw, GAPS)
    count_key = pick(draw, [b"/Count", b"/C#6funt"])
    eol = pick(draw, [b"\n", b"\r", b"\r\n"])
    trees = [draw_tree(draw) for _ in range(draw(st.integers(1, 4)))]
    highest = max(max(objects) for objects, _ in trees)
    writer = Writer(eol=eol, first_spare=highest + 1, seal=scheme and scheme.seal)

    live, freed = {}, set()
    for objects, _ in trees:
        is_last = objects is trees[-1][0]
        changed = {n: body for n, body in objects.items() if live.get(n) != body} or {1: objects[1]}
        if is_last and draw(st.booleans()):
            # Only now, since a number that is freed may not be used again at generation 0.
            freed = live.keys() - objects.keys()
        live |= objects
        if damaged and is_last:
            victim = pick(draw, list(objects))
            changed[victim] = mutate(draw, objects[victim])

        layout = pick(draw, LAYOUTS)
        spelt = {n: b.replace(b"/Count", count_key).replace(b" ", gap) for n, b in changed.items()}
        write_objects(draw, writer, spelt, layout)
        writer.rows |= dict.fromkeys(freed, Row(0, 0, 1))
        data = write_section(draw, writer, layout, scheme.trailer if scheme else {})
    return Sample(data, trees[-1][1], scheme is not None)


def spliced(data, start, end, new):
    return data[:start] + new + data[end:]


def mutate(draw, data):
    """The bytes truncated, spliced or flipped, or with a number or a value's type changed."""
    kind = pick(draw, ["number", "type", "flip", "splice", "truncate"])
    places = st.integers(0, len(data))
    if kind in ("number", "type"):
        spans = [m.span() for m in re.finditer(rb"\d+" if kind == "number" else VALUE, data)]
        start, end = pick(draw, spans or [(0, 0)])
        new = pick(draw, NUMBERS if kind == "number" else VALUES)
        # Padding keeps every later offset true, so that the change itself is what gets read.
        return spliced(data, start, end, new.rjust(end - start, b"0" if kind == "number" else b" "))
    # Counted from the end, where the parser starts.
    start = len(data) - draw(places)
    if kind == "flip":
        bit = 1 << draw(st.integers(0, 7))
        return spliced(data, start, start + 1, bytes(b ^ bit for b in data[start : start + 1]))
    if kind == "splice":
        source, lengths = draw(places), st.integers(0, 80)
        return spliced(data, start, start + draw(lengths), data[source : source + draw(lengths)])
    return data[:start]


@st.composite
def mutated_files(draw):
    data = draw(pdfs()).data
    for _ in range(draw(st.integers(1, 3))):
        data = mutate(draw, data)
    return data


WORDS = b"<< >> [ ] ( ) < > \\ % # R obj endobj stream endstream xref trailer startxref".split()
soups = st.lists(st.sampled_from(WORDS + VALUES + NUMBERS + GAPS) | st.binary(max_size=4)).map(
    b" ".join
)
