"""Finds the page tree from the trailer (7.7.2), and walks it (7.7.3)."""

from collections.abc import Iterator
from dataclasses import dataclass

from pdfcount._document import Document
from pdfcount._geometry import Geometry, Inherited, Page
from pdfcount._lexer import has_unpaired_key
from pdfcount._limits import NESTING_LEVELS_MAX, PAGES_MAX, STEPS_PER_NODE
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Deferred, Dictionary, Ref, Value


def count_pages(data: bytes, password: str | bytes = "") -> int:
    """The number of pages that a PDF declares. Only the objects on the way to it are read.

    The declared count can be false; `read_pages` verifies it. `password` is the user's or the
    owner's, and is ignored if the file needs none. Raises only `Refusal`.
    """
    _, _, count = _root(Document(data, password))
    return count


def read_pages(data: bytes, password: str | bytes = "") -> list[Page]:
    """The pages of a PDF, in order, provided that every /Count in its page tree is true.

    If this returns, `count_pages` returns the length of the list. Raises only `Refusal`.
    """
    document = Document(data, password)
    root, number, _ = _root(document)
    return _Walk(document).pages_under(root, number)


def encode_password(data: bytes, password: str) -> bytes:
    """The bytes with which any reader opens a PDF, given its user's or owner's password as typed.

    They are empty if it needs no password. Up to revision 4 they are always the user's, which the
    owner's reveals. Raises only `Refusal`.
    """
    return Document(data, password).password


@dataclass(slots=True)
class _Frame:
    """An inner node that the walk has entered and not yet left."""

    node: Dictionary
    number: int | None
    kids_left: Iterator[Value]
    inherited: Inherited
    pages_before: int


class _Walk:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._geometry = Geometry(document)
        self._pages: list[Page] = []
        self._path: list[_Frame] = []
        # Keyed by id(). Keeping a reference to each node stops its id from being reused.
        self._entered: dict[int, Dictionary] = {}

    def pages_under(self, root: Dictionary, number: int | None) -> list[Page]:
        document = self._document
        self._enter(root, number, Inherited())
        while self._path:
            branch = self._path[-1]
            for link in branch.kids_left:
                number = _number(link, branch.number)
                kid = _kid(document, link, number)
                if _is_inner(document, kid, number):
                    self._enter(kid, number, branch.inherited)
                    break
                # A page that is listed twice is shown twice by every reader.
                self._pages.append(self._geometry.measure(kid, branch.inherited))
                document.budget.spend(STEPS_PER_NODE)
            else:
                self._leave()
        return self._pages

    def _enter(self, node: Dictionary, number: int | None, parent: Inherited) -> None:
        self._document.budget.spend(STEPS_PER_NODE)
        if id(node) in self._entered:
            raise Refusal(Reason.CYCLE, "a node of the page tree is met again", number=number)
        self._entered[id(node)] = node
        if len(self._path) == NESTING_LEVELS_MAX:
            detail = f"the page tree is over {NESTING_LEVELS_MAX} deep"
            raise Refusal(Reason.TOO_DEEP, detail, number=number)
        kids = self._document.resolve(node["Kids"])
        if not isinstance(kids, list):
            raise Refusal(Reason.BAD_PAGES, "/Kids is not an array", number=number)
        inherited = self._geometry.inherit(node, parent)
        self._path.append(_Frame(node, number, iter(kids), inherited, len(self._pages)))

    def _leave(self) -> None:
        """Check a node's /Count against the pages that were found under it."""
        branch = self._path.pop()
        found = len(self._pages) - branch.pages_before
        declared = _declared_count(self._document, branch.node, branch.number, at_least=0)
        if found != declared:
            detail = f"/Count is {declared}, but the pages under it number {found}"
            raise Refusal(Reason.BAD_COUNT, detail, number=branch.number)


def _root(document: Document) -> tuple[Dictionary, int | None, int]:
    """The root of the page tree, the number of the object that holds it, and its /Count."""
    link = document.trailer.get("Root")
    catalog, number = document.resolve(link), _number(link, None)
    if not isinstance(catalog, dict):
        raise Refusal(Reason.BAD_CATALOG, "/Root is not a dictionary", number=number)
    kind = document.resolve(catalog.get("Type"))
    if kind != "Catalog" and (kind is not None or "Pages" not in catalog):
        raise Refusal(Reason.BAD_CATALOG, "/Root is not a catalog", number=number)

    link = catalog.get("Pages")
    root, number = document.resolve(link), _number(link, number)
    if not isinstance(root, dict):
        raise Refusal(Reason.BAD_PAGES, "/Pages is not a dictionary", number=number)
    if document.resolve(root.get("Type")) not in ("Pages", None):
        raise Refusal(Reason.BAD_PAGES, "/Pages is not of /Type /Pages", number=number)
    if root.get("Parent") is not None:
        # Some readers climb to the real root, and some count from here.
        raise Refusal(Reason.BAD_PAGES, "/Pages has a /Parent", number=number)
    count = _declared_count(document, root, number, at_least=1)
    if type(root.get("Kids")) not in (Deferred, Ref):
        # PDFium would take it for the only page, whatever its /Count.
        raise Refusal(Reason.BAD_PAGES, "/Pages has no /Kids array", number=number)
    for value in root.values():
        # MuPDF gives up on the whole node, and finds no pages.
        if type(value) is Deferred and has_unpaired_key(value, document.budget):
            raise Refusal(Reason.BAD_PAGES, "a key nested in /Pages has no value", number=number)
    return root, number, count


def _kid(document: Document, link: Value, number: int | None) -> Dictionary:
    kid = document.resolve(link)
    if not isinstance(kid, dict):
        raise Refusal(Reason.BAD_PAGES, "a kid is not a dictionary", number=number)
    if not kid:
        # pypdf drops it, and others count a page.
        raise Refusal(Reason.BAD_PAGES, "a kid is an empty dictionary", number=number)
    if document.is_alias(link):
        # qpdf drops it, and others follow it.
        raise Refusal(Reason.BAD_PAGES, "a kid is a reference to a reference", number=number)
    return kid


def _is_inner(document: Document, node: Dictionary, number: int | None) -> bool:
    """Some readers go by /Kids and some by /Type, so a /Type, if there is one, must agree."""
    has_kids = node.get("Kids") is not None
    expected = "Pages" if has_kids else "Page"
    if document.resolve(node.get("Type")) not in (expected, None):
        detail = f"a node {'with' if has_kids else 'without'} /Kids is not of /Type /{expected}"
        raise Refusal(Reason.BAD_PAGES, detail, number=number)
    return has_kids


def _declared_count(document: Document, node: Dictionary, number: int | None, at_least: int) -> int:
    count = document.resolve(node.get("Count"))
    if type(count) is not int or not at_least <= count <= PAGES_MAX:
        detail = f"/Count is not an integer from {at_least} to {PAGES_MAX}"
        raise Refusal(Reason.BAD_COUNT, detail, number=number)
    return count


def _number(link: Value, holder: int | None) -> int | None:
    """The object to name in a refusal: the one linked to, or else the one that holds the value."""
    return link.number if type(link) is Ref else holder
