"""Takes pages through the pipeline's steps after reading, with no server and no database."""

from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_page
from pagemeter.export.formats import page_result
from pagemeter.pipeline.assemble import find_roles, summarize
from pagemeter.pipeline.read import withhold_unread
from pagemeter.providers.local.to_tree import to_tree


def pack(pages, **options):
    """The engine's pages, as the local provider returns them."""
    return [pack_page(to_tree(page, **options)) for page in pages]


def render(packed):
    """A provider's pages, as the API gives them."""
    unread = withhold_unread(packed)
    packed = [unread.get(page.number, page) for page in packed]
    roles = find_roles(summarize(packed))
    return [page_result(tree.apply_roles(p.unpack(), roles.get(p.number, {}))) for p in packed]


def render_page(page, **options):
    """One page of the engine's, as the API gives it."""
    return render(pack([page], **options))[0]
