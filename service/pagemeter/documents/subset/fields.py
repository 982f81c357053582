"""Reduces a form to the fields that have a widget on the selected pages (12.7)."""

from collections.abc import Container, Sequence
from typing import Final

from pikepdf import Array, Dictionary, Name, Object, Pdf

from pagemeter.documents.streams import as_list
from pagemeter.documents.subset.objects import (
    ObjectId,
    entry,
    indirect,
    is_first_visit,
    keep_only,
    references,
)

# /XFA is not among them, because it repeats every page and value.
_FORM_KEYS: Final = ("/DA", "/DR", "/Q", "/NeedAppearances")
# A field that groups others may hold these for them to inherit.
_VALUE_KEYS: Final = ("/V", "/DV", "/RV", "/Opt", "/I")
_FIELD_KEYS: Final = (
    *("/FT", "/Parent", "/Kids", "/T", "/TU", "/TM", "/Ff", "/AA"),
    *("/DA", "/DR", "/DS", "/Q", "/MaxLen", "/TI", *_VALUE_KEYS),
)


def prune_form(pdf: Pdf, annotations: Sequence[Object]) -> tuple[Object, list[Object]]:
    """The new form's dictionary, and its fields and widgets."""
    _add_missing_parents(pdf)
    widgets = [each for each in annotations if each.get(Name.Subtype) == Name.Widget]
    lineages = [_lineage(pdf, widget) for widget in widgets]
    fields = {field.objgen: field for lineage in lineages for field in lineage}
    used_values = {value for lineage in lineages for value in _used_values(lineage)}
    on_pages = {widget.objgen for widget in widgets}
    for field_id, field in fields.items():
        if field_id not in on_pages:
            keep_only(field, _FIELD_KEYS)
        for key in _VALUE_KEYS:
            if key in field and (field_id, key) not in used_values:
                del field[key]
    _prune_button_groups(lineages)
    roots = {lineage[-1].objgen: lineage[-1] for lineage in lineages}
    return _new_form(pdf, list(roots.values()), fields), list(fields.values())


def _add_missing_parents(pdf: Pdf) -> None:
    """Some writers link a field to its widgets, and not back."""
    pending, seen = list(references(entry(pdf.Root, "/AcroForm", "/Fields"))), set[ObjectId]()
    while pending:
        if is_first_visit(field := pending.pop(), seen):
            for kid in references(field.get(Name.Kids)):
                if Name.Parent not in kid and field.is_indirect:
                    kid.Parent = field
                pending.append(kid)


def _lineage(pdf: Pdf, widget: Object) -> list[Object]:
    """The widget and its ancestors, nearest first."""
    lineage, seen = [widget], {widget.objgen}
    while isinstance(parent := lineage[-1].get(Name.Parent), Dictionary):
        if not is_first_visit(parent, seen) or parent.get(Name.Type) in (Name.Page, Name.Pages):
            break
        lineage.append(indirect(pdf, parent))
    return lineage


def _inherited(lineage: Sequence[Object], key: str) -> Object | None:
    return next((field[key] for field in lineage if key in field), None)


def _used_values(lineage: Sequence[Object]) -> list[tuple[ObjectId, str]]:
    """Where each value comes from. For a widget with no name, viewers ask it or else its field."""
    used = []
    for start in (0,) if Name.T in lineage[0] else (0, 1):
        for key in _VALUE_KEYS:
            used += [(field.objgen, key) for field in lineage[start:] if key in field][:1]
    return used


def _prune_button_groups(lineages: Sequence[Sequence[Object]]) -> None:
    groups: dict[ObjectId, tuple[Object, list[Object]]] = {}
    for widget, *ancestors in lineages:
        if Name.T not in widget and _inherited(ancestors, "/FT") == Name.Btn:
            groups.setdefault(ancestors[0].objgen, (ancestors[0], []))[1].append(widget)
    for group, members in groups.values():
        _prune_button_group(group, members)


def _prune_button_group(group: Object, members: Sequence[Object]) -> None:
    """A group of radio buttons names the one that is on, and may list each one's export value."""
    ids = {member.objgen for member in members}
    kids = as_list(group.get(Name.Kids))
    is_kept = [isinstance(kid, Dictionary) and kid.objgen in ids for kid in kids]
    if all(is_kept):
        return
    if Name.Opt in group:
        options = zip(as_list(group.Opt), is_kept, strict=False)
        group.Opt = Array([option for option, stays in options if stays])
    for key in (Name.V, Name.DV):
        state = group.get(key)
        if isinstance(state, Name) and not any(_has_state(member, state) for member in members):
            group[key] = Name.Off


def _has_state(button: Object, state: Name) -> bool:
    return button.get(Name.AS) == state or entry(button, "/AP", "/N", state) is not None


def _new_form(pdf: Pdf, roots: Sequence[Object], fields: Container[ObjectId]) -> Object:
    old = entry(pdf.Root, "/AcroForm")
    form = Dictionary(Fields=roots)
    if isinstance(old, Dictionary):
        form.update({key: old[key] for key in _FORM_KEYS if key in old})
        listed = (each for each in as_list(old.get(Name.CO)) if isinstance(each, Dictionary))
        if calculated := [field for field in listed if field.objgen in fields]:
            form.CO = calculated
    return pdf.make_indirect(form)
