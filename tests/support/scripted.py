"""`pagemeter`, with a provider that does what a comment at the document's end says."""

import asyncio
import json
import os
from pathlib import Path

from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_page
from pagemeter.errors import Code, Problem

MARK = b"\n%script "


def scripted(document, **script):
    """
    numbers   deliver these pages, whatever was asked for
    text      deliver this text on each page
    repeat    repeat that text this often
    blank     deliver these pages with no text
    illegible mark these pages so
    unread    mark these pages as not charged, and leave their text in them
    helped    mark these pages as if a model had helped to read them
    began     note the text and the first page in this file on starting
    from_page follow the rest of the script only for reads that start at this page or later
    gate      wait until this file exists
    seconds   wait this long
    fail      raise this code, or an unexpected exception for "crash"; "die" ends the process
    fail_once fail only if this file is missing, and create it
    """
    return document + MARK + json.dumps(script, default=str).encode().hex().encode() + b"\n"


class ScriptedProvider:
    name = "scripted"

    async def start(self):
        pass

    async def close(self):
        pass

    def check(self, request):
        pass

    async def read(self, request, on_inference):
        _, marked, tail = request.document.data.rpartition(MARK)
        script = json.loads(bytes.fromhex(tail.decode())) if marked else {}
        on_inference(len(request.numbers))
        if "began" in script:
            with Path(script["began"]).open("a") as journal:
                print(script.get("text", ""), request.numbers[0], file=journal)
        if request.numbers[0] < script.get("from_page", 1):
            script = {}
        if script.get("fail") == "die":
            os._exit(1)
        while "gate" in script and not Path(script["gate"]).exists():
            await asyncio.sleep(0.01)
        if "seconds" in script:
            await asyncio.sleep(script["seconds"])
        if script.get("fail") == "crash":
            raise RuntimeError(script.get("text"))
        if "fail_once" in script:
            if Path(script["fail_once"]).exists():
                del script["fail"]
            Path(script["fail_once"]).touch()
        if "fail" in script:
            raise Problem(Code(script["fail"]))
        numbers = script.get("numbers", request.numbers)
        return [pack_page(_page(number, script, request.options)) for number in numbers]


def _page(number, script, options):
    text, box = script.get("text", f"page {number}") * script.get("repeat", 1), (10, 10, 90, 30)
    words = [tree.Word(word, box, 1) for word in text.split()] if options.extracts else []
    lines, passages = [tree.Line(text, box, 1, words)], [tree.Passage([tree.Span(text)])]
    block = tree.Block(tree.block_id(number, 0), "paragraph", box, 1, lines, passages)
    block.source = "model" if number in script.get("helped", []) else None
    return tree.Page(
        number,
        "ocr",
        width=100,
        height=130,
        blocks=[] if number in script.get("blank", []) else [block],
        is_legible=number not in script.get("illegible", []),
        is_charged=number not in script.get("unread", []),
    )


if __name__ == "__main__":
    from pagemeter import cli

    cli.main(ScriptedProvider())
