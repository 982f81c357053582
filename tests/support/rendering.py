"""Takes pages through the pipeline's steps after reading, with no server and no database."""

from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_page
from pagemeter.export.formats import page_result
from pagemeter.pipeline.assemble import find_roles, summarize
from pagemeter.pipeline.read import withhold_unread
from pagemeter.providers.local.to_tree import to_tree
from pagemeter.structure.chunks import ChunkWriter
from pagemeter.structure.joined_markdown import MarkdownWriter


def pack(pages, **options):
    """The engine's pages, as the local provider returns them."""
    return [pack_page(to_tree(page, **options)) for page in pages]


def render(packed):
    """A provider's pages, as the API gives them."""
    return list(map(page_result, assembled(packed)))


def render_page(page, **options):
    """One page of the engine's, as the API gives it."""
    return render(pack([page], **options))[0]


def assembled(packed):
    """The pages of the tree, each block with its role in the whole document."""
    unread = withhold_unread(packed)
    packed = [unread.get(page.number, page) for page in packed]
    roles = find_roles(summarize(packed))
    return [tree.apply_roles(page.unpack(), roles.get(page.number, {})) for page in packed]


def joined_markdown(pages, **options):
    """Of assembled pages."""
    return b"".join(map(MarkdownWriter(len(pages), **options), pages)).decode()


def chunks_of(pages, max_tokens=512):
    """Of assembled pages."""
    writer = ChunkWriter(len(pages), max_tokens)
    return [chunk for page in pages for chunk in writer.add(page)]
