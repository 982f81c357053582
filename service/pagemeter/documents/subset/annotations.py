"""Removes what annotations, fields and actions refer to outside the selected pages (12.5, 12.6).

A reply names the note that it answers, a button the fields that it resets, and a signature the
whole document.
"""

from collections.abc import Container, Sequence
from typing import Final

from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream

from pagemeter.documents.streams import as_list
from pagemeter.documents.subset.objects import ObjectId, indirect, is_first_visit, references

# These hold an object's own appearance, media, layers, file or script.
_OWN_KEYS: Final = frozenset(
    (
        *("/AP", "/MK", "/RO", "/BS", "/BE", "/DR", "/Measure", "/FixedPrint", "/OC", "/State"),
        *("/FS", "/F", "/Win", "/JS", "/Sound", "/Movie", "/R", "/3DD", "/3DV", "/3DA"),
        *("/RichMediaContent", "/RichMediaSettings"),
    )
)
# Long text may be a stream.
_TEXT_KEYS: Final = ("/V", "/DV", "/RV", "/RC")
_ACTION_KEYS: Final = ("/A", "/PA", "/Next")
# Lists of fields or annotations, which stay valid without some of their members.
_LIST_KEYS: Final = ("/Kids", "/Fields", "/T")


def list_annotations(pdf: Pdf, page: Object) -> list[Object]:
    """Each becomes an indirect object, so that it has an identity."""
    if Name.Annots not in page:
        return []
    listed = as_list(page.get(Name.Annots))
    annotations = [indirect(pdf, each) for each in listed if isinstance(each, Dictionary)]
    page.Annots = Array(annotations)
    return [*annotations]


def remove_outside_references(
    pages: Sequence[Object], annotations: Sequence[Object], fields: Sequence[Object]
) -> None:
    kept = {each.objgen for each in (*pages, *annotations, *fields)}
    pending, seen = [*annotations, *fields], {page.objgen for page in pages}
    while pending:
        if is_first_visit(holder := pending.pop(), seen):
            pending += _prune(holder, kept)


def _prune(holder: Object, kept: Container[ObjectId]) -> list[Object]:
    """Return its actions, which are still to be pruned."""
    actions = []
    for key, value in list(holder.items()):
        if key in _OWN_KEYS or (key in _TEXT_KEYS and isinstance(value, Stream)):
            continue
        if key in _ACTION_KEYS:
            actions += _prune_actions(holder, key, kept)
        elif key == "/AA" and isinstance(value, Dictionary):
            for trigger in value.keys():  # noqa: SIM118 - this is a copy, and some are deleted
                actions += _prune_actions(value, trigger, kept)
        elif key in _LIST_KEYS and isinstance(value, Array):
            holder[key] = Array([item for item in value.as_list() if _is_inside(item, kept)])
        elif not _is_inside(value, kept):
            del holder[key]
    return actions


def _prune_actions(holder: Object, key: str, kept: Container[ObjectId]) -> list[Object]:
    """An action goes if it has no type, or if its destination is gone."""
    listed = list(references(holder.get(key)))
    if all(isinstance(a.get(Name.S), Name) and _is_inside(a.get(Name.D), kept) for a in listed):
        return listed
    del holder[key]
    return []


def _is_inside(value: object, kept: Container[ObjectId]) -> bool:
    return all(each.objgen in kept for each in references(value))
