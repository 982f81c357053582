"""Assigns the words of a result's page to its blocks."""

from collections import defaultdict
from collections.abc import Iterator

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.responses import BlockResult, PageResult, WordResult


def words_by_block(page: PageResult) -> list[list[WordResult]]:
    """A page's words are in the order of its lines, which may run across several blocks."""
    unused = defaultdict(list)
    for word in reversed(page.words or []):
        unused[word.text].append(word)

    def take(block: BlockResult) -> Iterator[WordResult]:
        box = Box(*block.box)
        for text in block.text.split():
            if same := unused[text]:
                places = range(len(same) - 1, -1, -1)
                yield same.pop(next((i for i in places if box.overlaps(Box(*same[i].box))), -1))

    return [list(take(block)) for block in page.blocks]
