import json
from uuid import uuid4

from pagemeter.export.formats import current_json


def test_a_result_of_the_first_release_gains_markdown_with_no_broken_link():
    text = '# "markdown": ![a](img-0.jpeg)'
    remote = {"number": 1, "text": text, "source": "ocr", "width": 9, "height": 9, "lines": []}
    local = remote | {"number": 2, "lines": [{"text": text, "box": [0, 0, 9, 9], "confidence": 1}]}
    price = {"format": "pdf", "page_count": 2, "credits": "13", "balance": "7"}
    stored = json.dumps({"id": str(uuid4()), **price, "pages": [remote, local]}).encode()
    result = json.loads(current_json(stored))
    assert price.items() <= result.items()
    assert [page["text"] for page in result["pages"]] == [text, text]
    markdowns = ['# "markdown": ', r'\# "markdown": !\[a\](img-0.jpeg)']
    assert [page["markdown"] for page in result["pages"]] == markdowns
