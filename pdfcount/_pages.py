"""From the trailer to the page tree (7.7.2), and down it (7.7.3)."""

from pdfcount._document import Document
from pdfcount._geometry import Geometry, Inherited, Page
from pdfcount._limits import NESTING_LEVELS_MAX, PAGES_MAX, STEPS_PER_NODE
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Deferred, Dictionary, Ref, Value


def count_pages(data: bytes) -> int:
    """The number of pages that a PDF declares. Only the objects on the way to it are read.

    A file can declare what is not so; `read_pages` finds that out. Raises only `Refusal`.
    """
    _, _, count = _root(Document(data))
    return count


def read_pages(data: bytes) -> list[Page]:
    """The pages of a PDF, in order, provided that every /Count in its page tree is true.

    If this returns, `count_pages` returns the length of the list. Raises only `Refusal`.
    """
    document = Document(data)
    root, number, _ = _root(document)
    walk = _Walk(document)
    walk.descend(root, number, Inherited(), level=1)
    return walk.pages


class _Walk:
    def __init__(self, document: Document) -> None:
        self.pages: list[Page] = []
        self._document = document
        self._geometry = Geometry(document)
        # By identity. Holding on to each node keeps its id from being used again.
        self._inner_nodes: dict[int, Dictionary] = {}

    def descend(self, node: Dictionary, number: int | None, parent: Inherited, level: int) -> None:
        """Collect the pages under an inner node, and check its /Count against them."""
        document = self._document
        if id(node) in self._inner_nodes:
            raise Refusal(Reason.CYCLE, "a node of the page tree is met again", number=number)
        self._inner_nodes[id(node)] = node
        if level > NESTING_LEVELS_MAX:
            detail = f"the page tree is over {NESTING_LEVELS_MAX} deep"
            raise Refusal(Reason.TOO_DEEP, detail, number=number)
        kids = document.resolve(node["Kids"])
        if not isinstance(kids, list):
            raise Refusal(Reason.BAD_PAGES, "/Kids is not an array", number=number)

        inherited = self._geometry.inherit(node, parent)
        pages_before = len(self.pages)
        for link in kids:
            kid, kid_number = document.resolve(link), _number(link, number)
            if not isinstance(kid, dict):
                raise Refusal(Reason.BAD_PAGES, "a kid is not a dictionary", number=kid_number)
            if _is_inner(document, kid, kid_number):
                self.descend(kid, kid_number, inherited, level + 1)
            else:
                # A page that is listed twice is shown twice by every reader.
                self.pages.append(self._geometry.measure(kid, inherited))
            document.budget.spend(STEPS_PER_NODE)

        found = len(self.pages) - pages_before
        declared = _declared_count(document, node, number, at_least=0)
        if found != declared:
            detail = f"/Count is {declared}, but the pages under it number {found}"
            raise Refusal(Reason.BAD_COUNT, detail, number=number)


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
    if not isinstance(root.get("Kids"), (Deferred, Ref)):
        # PDFium would take it for the only page, whatever its /Count.
        raise Refusal(Reason.BAD_PAGES, "/Pages has no /Kids array", number=number)
    return root, number, count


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
    return link.number if isinstance(link, Ref) else holder
