"""Selected pages hold nothing that only the others use, in an excerpt or in a searchable PDF."""

import random
import re
import zlib

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pikepdf import Array, Dictionary, Name, Stream, String

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.excerpt import excerpt
from pagemeter.documents.pdf import Pdf
from pagemeter.errors import Code, Problem
from tests.export.searchable_pdf.pages import opened, saved, searchable
from tests.fixtures.searchable import everything_in
from tests.shared import manifest

# Some sources have widgets that their form does not list.
pytestmark = pytest.mark.filterwarnings("ignore:.*not reachable from .AcroForm")

PAGES = 3
BOX = [0, 0, 100, 100]
CATEGORIES = "Font", "XObject", "Pattern", "Shading", "ExtGState", "ColorSpace", "Properties"


class Builder:
    """Pages that share all that they can. What only page 2 uses is marked `only2`."""

    def __init__(self, has_own_resources=True):
        self.pdf, self.has_own_resources = pikepdf.new(), has_own_resources
        self.new = self.pdf.make_indirect
        self.resources = self.new(Dictionary(**{name: Dictionary() for name in CATEGORIES}))
        self.group = self.new(Dictionary(T="group", Kids=[]))
        self.form = self.pdf.Root.AcroForm = Dictionary(Fields=[self.group], DR=self.resources)
        self.pdf.Root.OCProperties = Dictionary(OCGs=[], D=Dictionary(OFF=[]))
        self.pages = [self.pdf.add_blank_page(page_size=BOX[2:]).obj for _ in range(PAGES)]
        for page in self.pages:
            page.Resources, page.Annots, page.Contents = self.resources, [], []

    def resource(self, category, value):
        """Names repeat across categories, and need not be UTF-8."""
        name = pikepdf.Object.parse(b"/R#e9%d" % len(self.resources[f"/{category}"]))
        self.resources[f"/{category}"][name] = value
        return name.unparse().decode()

    def stream(self, content, **entries):
        return self.pdf.make_stream(content.encode(), **entries)

    def drawing(self, content, **entries):
        own = {"Resources": self.resources} if self.has_own_resources else {}
        return self.stream(content, BBox=BOX, **own | entries)

    def xobject(self, content, **entries):
        return self.drawing(content, Subtype=Name.Form, **entries)

    def font(self, mark):
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier, Mark=mark)
        return self.resource("Font", self.new(font))

    def text(self, mark):
        return f"BT {self.font(mark)} 12 Tf 5 50 Td (Text) Tj ET"

    def annotation(self, page, subtype, **entries):
        entries = {"Rect": [5, 5, 95, 25], "F": 4, "P": page} | entries
        page.Annots.append(self.new(Dictionary(Type=Name.Annot, Subtype=subtype, **entries)))
        return page.Annots[-1]

    def widget(self, page, parent, **entries):
        parent.Kids.append(self.annotation(page, Name.Widget, Parent=parent, **entries))
        return parent.Kids[-1]

    def field(self, name, **entries):
        self.group.Kids.append(self.new(Dictionary(T=name, Parent=self.group, Kids=[], **entries)))
        return self.group.Kids[-1]


def palette(mark):
    return Array([Name.Indexed, Name.DeviceRGB, 1, mark + "."])


def shading(mark):
    function = Dictionary(FunctionType=2, Domain=[0, 1], N=1, Mark=mark)
    return Dictionary(ShadingType=2, ColorSpace=Name.DeviceGray, Coords=BOX, Function=function)


def type_3(b, mark):
    glyph = b.stream(f"100 0 d0 {b.text(mark)}")
    font = Dictionary(Type=Name.Font, Subtype=Name.Type3, FontBBox=BOX, Resources=b.resources)
    font.FontMatrix, font.FirstChar, font.LastChar = [0.01, 0, 0, 0.01, 0, 0], 97, 97
    font.Widths, font.CharProcs = [100], Dictionary(a=glyph)
    font.Encoding = Dictionary(Differences=[97, Name.a])
    return f"BT {b.resource('Font', b.new(font))} 90 Tf (a) Tj ET"


def tiling(b, mark):
    tile = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 100, "YStep": 100}
    pattern = b.drawing(b.text(mark), Resources=b.resources, **tile)
    return f"/Pattern cs {b.resource('Pattern', pattern)} scn 0 0 100 100 re f"


def soft_mask(b, mark):
    group = b.xobject("1 g " + b.text(mark), Group=Dictionary(S=Name.Transparency))
    state = Dictionary(SMask=Dictionary(S=Name.Luminosity, G=group))
    return f"{b.resource('ExtGState', state)} gs 0 0 100 100 re f"


def hidden_layer(b, mark):
    layer = b.new(Dictionary(Type=Name.OCG, Name=mark))
    b.pdf.Root.OCProperties.OCGs.append(layer)
    b.pdf.Root.OCProperties.D.OFF.append(layer)
    return f"/OC {b.resource('Properties', layer)} BDC 0 0 100 100 re f EMC"


def image(b, mark):
    shape = {"Width": 5, "Height": 1, "BitsPerComponent": 8, "ColorSpace": Name.DeviceGray}
    return f"9 0 0 9 0 0 cm {b.resource('XObject', b.stream(mark, Subtype=Name.Image, **shape))} Do"


def inline_image(b, mark):
    space = b.resource("ColorSpace", palette(mark))
    return f"9 0 0 9 20 0 cm BI /W 1 /H 1 /BPC 8 /CS {space} ID \1 EI"


def nested_form(b, mark):
    inner = b.resource("XObject", b.xobject(b.text(mark)))
    outer = b.xobject(f"{inner} Do", PieceInfo=Dictionary(Private=b.pdf.Root))
    return f"{b.resource('XObject', outer)} Do"


def shading_pattern(b, mark):
    pattern = b.resource("Pattern", Dictionary(PatternType=2, Shading=shading(mark)))
    return f"/Pattern CS {pattern} SCN 9 w 0 0 m 99 99 l S"


DRAWINGS = {
    "font": Builder.text,
    "shading": lambda b, mark: f"0 80 99 9 re W n {b.resource('Shading', shading(mark))} sh",
    "palette": lambda b, mark: f"{b.resource('ColorSpace', palette(mark))} cs 1 sc 0 90 9 9 re f",
    **{each.__name__: each for each in (type_3, tiling, soft_mask, hidden_layer, image)},
    **{each.__name__: each for each in (inline_image, nested_form, shading_pattern)},
}


def notes(b, marks):
    made = [b.annotation(page, Name.Text, Contents=mark) for page, mark in marks]
    for (page, _), note, other in zip(marks, made, made[1:] + made[:1], strict=True):
        note.IRT, note.Private = other, Dictionary(Others=made)
        other.Popup = b.annotation(page, Name.Popup, Parent=other)


def appearances(b, marks):
    for page, mark in marks:
        states = Dictionary(On=b.xobject(b.text(mark)))
        b.annotation(page, Name.Stamp, AP=Dictionary(N=states), AS=Name.On)


def fields(b, marks):
    made = [
        b.widget(page, b.group, T=mark, V=mark, FT=Name.Tx, DA=f"{b.font(mark)} 9 Tf")
        for page, mark in marks
    ]
    b.form.CO, b.form.XFA = made, b.stream(" ".join(mark for _, mark in marks))
    for field in made:
        hide = b.new(Dictionary(S=Name.Hide, T=made[0]))
        field.A = hide.Next = b.new(Dictionary(S=Name.ResetForm, Fields=made, Next=[hide]))
        field.AA = Dictionary(U=Dictionary(S=Name.SubmitForm, Fields=[b.group, *made]))


def inherited_value(b, marks):
    (page, mark), *others = marks
    parent = b.field("inherited", FT=Name.Tx, V=mark, DV=mark)
    b.widget(page, parent, T="heir")
    for page, mark in others:
        b.widget(page, parent, T=mark, V=mark, DV=mark)


def widgets_without_parents(b, marks):
    for page, mark in marks:
        look = Dictionary(N=b.xobject(b.text(mark)))
        del b.widget(page, b.field(f"orphan {mark}", FT=Name.Sig), AP=look).Parent


def circular_fields(b, marks):
    for page, mark in marks:
        field = b.new(Dictionary(T=mark, Kids=[]))
        field.Parent = b.new(Dictionary(Parent=field))
        b.widget(page, field)


def radio_buttons(b, marks):
    group = b.field("radio", FT=Name.Btn, Ff=1 << 15, V=Name(f"/{marks[0][1]}"))
    group.Opt = [mark for _, mark in marks]
    for page, mark in marks:
        states = Dictionary({f"/{mark}": b.xobject("0 0 9 9 re f")})
        state = group.V if f"/{mark}" == group.V else Name.Off
        b.widget(page, group, AP=Dictionary(N=states), AS=state)


def signatures(b, marks):
    for page, mark in marks:
        value = Dictionary(ByteRange=[0, 1, 2, 3], Reference=[Dictionary(Data=b.pdf.Root)])
        b.widget(page, b.group, T=f"signed {mark}", FT=Name.Sig, V=b.new(value))


def links_and_tags(b, marks):
    root = b.pdf.Root.StructTreeRoot = b.new(Dictionary(K=[]))
    for page, mark in marks:
        root.K.append(b.new(Dictionary(S=Name.P, P=root, Pg=page, ActualText=mark)))
        for target in b.pages:
            go = Dictionary(S=Name.GoTo, D=[target, Name.Fit], SD=[root.K[-1], Name.Fit])
            b.annotation(page, Name.Link, A=go, Contents=mark)


def page_extras(b, marks):
    everything = b.stream(" ".join(mark for _, mark in marks))
    thread = b.new(Dictionary(I=Dictionary(Title=everything)))
    for page, mark in marks:
        page.Contents.append(b.stream(f"% {mark}\n"))
        page.B, page.Metadata = [b.new(Dictionary(T=thread, P=page))], everything
        page.PieceInfo, page.AF = Dictionary(Private=everything), [Dictionary(EF=everything)]


STRUCTURES = {
    each.__name__: each
    for each in (
        *(notes, appearances, fields, inherited_value, widgets_without_parents),
        *(circular_fields, radio_buttons, signatures, links_and_tags, page_extras),
    )
}
KINDS = [*DRAWINGS, *STRUCTURES]


def build(kinds, order=range(PAGES), has_own_resources=True):
    b = Builder(has_own_resources)
    marks = [(b.pages[index], f"only{index + 1}") for index in order]
    for kind in kinds:
        if kind in STRUCTURES:
            STRUCTURES[kind](b, marks)
        else:
            for page, mark in marks:
                page.Contents.append(b.stream(f"q {DRAWINGS[kind](b, mark)} Q "))
    return saved(b.pdf)


def copies(source, count, numbers):
    yield excerpt(Document(source, Format.PDF, count), numbers, 10**9).data
    yield searchable(source, count=count, numbers=numbers)


def renders(data, count, numbers):
    pdf, pages = Pdf(Document(data, Format.PDF, count)), []
    for number in numbers:
        with pdf.page(number) as page:
            pages.append(page.render(3).tobytes())
    pdf.close()
    return pages


def check(source, numbers):
    for copy in copies(source, PAGES, numbers):
        assert set(map(int, re.findall(rb"only(\d)", everything_in(copy)))) == set(numbers)
        is_alike = renders(copy, len(numbers), range(1, len(numbers) + 1)) == renders(
            source, PAGES, numbers
        )
        assert is_alike


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("numbers", [[1], [2, 3]])
def test_the_pages_keep_their_own_and_nothing_of_the_others(kind, numbers):
    check(build([kind]), numbers)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(KINDS), min_size=1, unique=True),
    st.permutations(range(PAGES)),
    st.booleans(),
    st.sets(st.integers(1, PAGES), min_size=1, max_size=PAGES - 1),
)
def test_any_mixture_of_structures_is_separated(kinds, order, has_own_resources, numbers):
    check(build(kinds, order, has_own_resources), sorted(numbers))


def test_fields_and_links_among_the_selected_pages_still_work():
    for copy in copies(build(["fields", "links_and_tags"]), PAGES, [1, 3]):
        with opened(copy) as pdf:
            values = {each.fully_qualified_name: each.value for each in pdf.acroform.fields}
            assert values == {"group.only1": "only1", "group.only3": "only3"}
            links = [each for each in pdf.pages[0].Annots if each.Subtype == Name.Link]
            targets = [each.A.D[0].objgen for each in links if Name.A in each]
            assert targets == [page.objgen for page in pdf.pages]


@pytest.mark.parametrize("fault", ["cut off", "bad syntax", "draws itself"])
def test_faulty_content_keeps_what_viewers_draw_of_it(fault):
    b = Builder()
    b.text("only2")
    form = b.xobject("")
    name, content = b.resource("XObject", form), b.text("only1").encode()
    if fault == "cut off":
        noise = random.Random(0).randbytes(500).hex().encode()
        form.write(zlib.compress(content + b" %" + noise)[:-99], filter=Name.FlateDecode)
    else:
        form.write(
            content + (b" [ 1 0 R ) Tf" if fault == "bad syntax" else f" {name} Do".encode())
        )
    b.pages[0].Contents = b.stream(f"{name} Do")
    source = saved(b.pdf, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    copy = excerpt(Document(source, Format.PDF, PAGES), [1], 10**9).data
    assert b"only1" in everything_in(copy)
    assert renders(copy, 1, [1]) == renders(source, PAGES, [1])


def test_forms_that_are_nested_without_end_are_refused():
    b, content = Builder(), ""
    for _ in range(2000):
        content = f"{b.resource('XObject', b.xobject(content))} Do"
    b.pages[0].Contents = b.stream(content)
    with pytest.raises(Problem) as refusal:
        excerpt(Document(saved(b.pdf), Format.PDF, PAGES), [1], 10**9)
    assert refusal.value.code is Code.UNREADABLE_DOCUMENT


def mark_annotations(pdf):
    """Every annotation, field and appearance gets the numbers of the pages that show it."""
    for number, page in enumerate(pdf.pages, 1):
        for each in page.get("/Annots", ()):
            look = each.get("/AP", {}).get("/N") if isinstance(each, Dictionary) else None
            holders = [look] if isinstance(look, Stream) else []
            while isinstance(each, Dictionary) and len(holders) < 20:
                holders.append(each)
                each = each.get("/Parent") if each.get("/Subtype") in (None, "/Widget") else None
            for holder in holders:
                before = re.findall(r"shown(?: \d+)+", str(holder.get("/TM", ""))) or ["shown"]
                holder.TM = String(f"{before[0]} {number}")


@pytest.mark.slow
def test_real_forms_keep_only_the_selected_pages_fields_and_annotations():
    checked = 0
    for row in manifest("corpus"):
        if row["expect"] != "count" or row["pages"] < 2:
            continue
        with pikepdf.open(row["path"]) as pdf:
            if not any(page.get("/Annots") for page in pdf.pages):
                continue
            mark_annotations(pdf)
            source, count = saved(pdf), row["pages"]
        marks = set(re.findall(rb"shown((?: \d+)+)", everything_in(source)))
        for number in (1, count):
            own = {mark for mark in marks if b"%d" % number in mark.split()}
            for copy in copies(source, count, [number]):
                assert set(re.findall(rb"shown((?: \d+)+)", everything_in(copy))) == own, row[
                    "file"
                ]
                is_alike = renders(copy, 1, [1]) == renders(source, count, [number])
                assert is_alike, row["file"]
        checked += 1
    assert checked > 20
