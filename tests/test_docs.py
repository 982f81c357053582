import re

from tests.support.servers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_has_its_target():
    links = [
        (page.parent / path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([\w./-]+\.md)#?([\w-]*)\)", page.read_text())
    ]
    assert links
    assert [(path.name, a) for path, a in links if a not in {"", *anchors(path)}] == []
