"""Gives each content stream its own resources, with only those that it names (7.8.3).

qpdf's own pruning covers only fonts and XObjects, and does not look into patterns, soft masks,
glyphs or appearances.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from pikepdf import Dictionary, Name, Object, PdfError, Stream, String

from pagemeter.documents.streams import as_list
from pagemeter.documents.subset.content import CATEGORIES, Use, uses_in, uses_in_streams, uses_of
from pagemeter.documents.subset.objects import ObjectId, entry, references, values

# Poppler draws nothing that is nested more deeply, and PDFium stops sooner.
DEPTH_MAX: Final = 100

# These replace the device's color spaces without being named (8.6.5.6).
_DEFAULT_COLOR_SPACES: Final = (Name.DefaultGray, Name.DefaultRGB, Name.DefaultCMYK)
# The dictionaries and streams that drawing a form, an image or a pattern takes.
_DRAWING_KEYS: Final = frozenset(
    ("/Resources", "/Group", "/OC", "/ColorSpace", "/SMask", "/Mask", "/DecodeParms", "/Measure")
)


def prune_resources(pages: Sequence[Object], interactive: Sequence[Object]) -> None:
    """`interactive` has the annotations, fields and form, which may have default resources."""
    pruner = _Pruner()
    defaults = {use for each in interactive for use in _default_appearance_uses(each)}
    for page in pages:
        annotations = references(page.get(Name.Annots))
        uses = pruner.draw_all(stream for each in annotations for stream in _appearances(each))
        defaults |= uses
        pruner.resolve(page, uses | uses_in_streams(as_list(page.get(Name.Contents))))
    for holder in interactive:
        if Name.DR in holder:
            pruner.resolve(holder, defaults, "/DR")
    pruner.commit()


class _Pruner:
    """Viewers look for a name that a stream's own resources lack in those of what draws it."""

    def __init__(self) -> None:
        self._unresolved: dict[ObjectId, set[Use]] = {}
        self._replacements: list[tuple[Object, str, Dictionary]] = []
        self._depth = 0

    def resolve(self, holder: Object, uses: Iterable[Use], key: str = "/Resources") -> set[Use]:
        """Keep these of the holder's resources and all that they use. Return those it lacks."""
        old = holder.get(key)
        # Even an empty category stays, since PDFium looks elsewhere only for a missing one.
        new = Dictionary(
            {c: Dictionary() for c in CATEGORIES.values() if entry(old, c) is not None}
        )
        seen = {*uses, *uses_of("/ColorSpace", _DEFAULT_COLOR_SPACES)}
        pending, unresolved = list(seen), set()
        while pending:
            use = pending.pop()
            if (resource := entry(old, use.category, use.name)) is None:
                unresolved.add(use)
            else:
                new[use.category][use.name] = resource
                further = self._further_uses(use.category, resource) - seen
                seen |= further
                pending += further
        if key in holder:
            self._replacements.append((holder, key, new))
        return unresolved

    def draw_all(self, streams: Iterable[object]) -> set[Use]:
        """Prune forms, images or tiling patterns. Return the uses that are left to the caller."""
        return {use for each in streams if isinstance(each, Stream) for use in self._draw(each)}

    def commit(self) -> None:
        """Only now, because an object that is met again must still have its old resources."""
        for holder, key, resources in self._replacements:
            holder[key] = resources

    def _further_uses(self, category: str, resource: Object) -> set[Use]:
        match category:
            case "/XObject" | "/Pattern" if isinstance(resource, Stream):
                return self._draw(resource)
            case "/Pattern":
                uses = _color_space_uses(entry(resource, "/Shading", "/ColorSpace"))
                return uses | self._graphics_state_uses(entry(resource, "/ExtGState"))
            case "/ExtGState":
                return self._graphics_state_uses(resource)
            case "/Font":
                return self._font_uses(resource)
            case "/Shading":
                return _color_space_uses(entry(resource, "/ColorSpace"))
            case "/ColorSpace":
                return _color_space_uses(resource)
        return set()

    def _graphics_state_uses(self, state: Object | None) -> set[Use]:
        uses = self.draw_all([entry(state, "/SMask", "/G")])
        return uses.union(*map(self._font_uses, references(entry(state, "/Font"))))

    def _font_uses(self, font: Object) -> set[Use]:
        """The glyphs of a Type 3 font are content streams."""
        glyphs = [each for each in values(entry(font, "/CharProcs")) if isinstance(each, Stream)]
        return self._visit(font, glyphs) if glyphs else set()

    def _draw(self, stream: Stream) -> set[Use]:
        if stream.objgen not in self._unresolved:
            for key, value in list(stream.items()):
                if key not in _DRAWING_KEYS and list(references(value)):
                    del stream[key]
        if stream.get(Name.Subtype) == Name.Image:
            return _color_space_uses(stream.get(Name.ColorSpace))
        return self._visit(stream, [stream])

    def _visit(self, holder: Object, contents: Sequence[Object]) -> set[Use]:
        if holder.is_indirect and holder.objgen in self._unresolved:
            return self._unresolved[holder.objgen]
        if self._depth == DEPTH_MAX:
            raise PdfError(f"content is nested more than {DEPTH_MAX} deep")
        self._unresolved[holder.objgen] = set()  # It may draw itself.
        self._depth += 1
        unresolved = self.resolve(holder, uses_in_streams(contents))
        self._depth -= 1
        self._unresolved[holder.objgen] = unresolved
        return unresolved


def _appearances(annotation: Object) -> Iterator[object]:
    """One for each state of a button, and its icons (12.5.5, 12.5.6.19)."""
    for appearance in values(annotation.get(Name.AP)):
        yield from values(appearance) or [appearance]
    yield from values(annotation.get(Name.MK))
    yield annotation.get(Name.RO)


def _default_appearance_uses(holder: Object) -> set[Use]:
    operators = holder.get(Name.DA)
    return uses_in(bytes(operators)) if isinstance(operators, String) else set()


def _color_space_uses(space: Object | None) -> set[Use]:
    return uses_of("/ColorSpace", as_list(space))
