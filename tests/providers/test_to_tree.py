from pagemeter.providers.local.to_tree import to_tree
from tests.fixtures.typeset import at, lay_out, stack

ROWS = [("Oak shelf", "4", "154.00"), ("Bracket", "8", "50.00"), ("Wood oil", "2", "24.00")]
TABLE = [
    at(x, 2 * row, text)
    for row, cells in enumerate(ROWS)
    for x, text in zip((0, 40, 60), cells, strict=True)
]


def test_a_tables_lines_run_across_its_cells_and_share_their_words():
    [table] = to_tree(lay_out(TABLE), with_words=True).blocks
    assert [line.text for line in table.lines] == [" ".join(row) for row in ROWS]
    assert table.text == "\n".join("\t".join(row) for row in ROWS)
    words = [word.text for line in table.lines for word in line.words]
    cells = [" ".join(words[index] for index in cell.words) for cell in table.cells]
    assert cells == [text for row in ROWS for text in row]


def test_a_pages_text_has_the_order_of_its_blocks():
    seller, buyer = ["Acme Ltd", "1 Quay Road", "Hull"], ["Bob Ray", "2 Mill Lane", "York"]
    page = to_tree(lay_out(stack(0, 0, seller) + stack(60, 0, buyer)), with_words=True)
    assert page.text.split() == [word for block in page.blocks for word in block.text.split()]
    assert [word.text for word in page.words] == page.text.split()
    assert sorted(page.text.split()) == sorted(" ".join(seller + buyer).split())
