"""Copies some of a PDF's pages into a new file, with nothing that only the other pages use.

A copy takes along all that a page refers to, and pages refer to much that is not theirs: shared
resources, one tree of form fields, each other's annotations. So those references are removed
first. Each kind of object has a list of what it keeps, and what is not listed is left out.

    resources    keeps the resources that the content names, as `content` finds them
    fields       keeps the form fields that have a widget on the pages
    annotations  removes what annotations, fields and actions refer to elsewhere

This runs in a worker. Clause numbers are those of ISO 32000-2.
"""

from collections.abc import Sequence
from typing import Final

import pikepdf
from pikepdf import Array, Dictionary, Name, Pdf

from pagemeter.documents.subset.annotations import list_annotations, remove_outside_references
from pagemeter.documents.subset.fields import prune_form
from pagemeter.documents.subset.objects import indirect, keep_only
from pagemeter.documents.subset.resources import prune_resources

# What decides how a page looks. An editor's private data, for one, may hold the whole document.
_PAGE_KEYS: Final = (
    *("/Type", "/Parent", "/Contents", "/Resources", "/Annots", "/Tabs", "/Group", "/Rotate"),
    *("/MediaBox", "/CropBox", "/BleedBox", "/TrimBox", "/ArtBox", "/UserUnit", "/VP"),
    "/OutputIntents",
)


def copy_pages(whole: Pdf, numbers: Sequence[int], into: Pdf | None = None) -> Pdf:
    """`whole` is changed, and must stay open until the copy is saved. `into` must be empty."""
    pages = [whole.pages[number - 1].obj for number in numbers]
    for page in pages:
        keep_only(page, _PAGE_KEYS)
    annotations = [each for page in pages for each in list_annotations(whole, page)]
    form, fields = prune_form(whole, annotations)
    remove_outside_references(pages, annotations, fields)
    prune_resources(pages, [*annotations, *fields, form])

    part = pikepdf.new() if into is None else into
    has_form = isinstance(whole.Root.get(Name.AcroForm), Dictionary)
    if has_form:
        del whole.Root.AcroForm  # qpdf would copy its resources whole.
    # Unlike `pages.extend`, this keeps named destinations, and hidden layers hidden.
    part.add_pages_from(whole, [number - 1 for number in numbers], outlines="ignore")
    if has_form and fields:
        part.Root.AcroForm = part.copy_foreign(form)
    intents = whole.Root.get(Name.OutputIntents)  # They decide how colors are shown.
    if isinstance(intents, Array):
        part.Root.OutputIntents = part.copy_foreign(indirect(whole, intents))
    return part
