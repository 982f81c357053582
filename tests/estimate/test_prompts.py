import base64
import json

import pytest
import tiktoken

from pagemeter.errors import Problem
from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import encode, text_image

WORDS = "Goods travel at our risk until they reach your door. <|endoftext|> " * 20
PNG, GIF, PDF = (
    base64.b64encode(data).decode()
    for data in (
        *(encode(text_image("x", size=(1920, 1080)), kind) for kind in ("PNG", "GIF")),
        build_pdf(2),
    )
)
TEXT = {"type": "text", "text": WORDS}


def request(*blocks, **fields):
    return json.dumps({"messages": [{"role": "user", "content": list(blocks)}], **fields}).encode()


def source(kind, data):
    return {"type": kind, "source": {"type": "base64", "media_type": "any", "data": data}}


HOLDS_THE_WORDS = {
    "text": request(TEXT),
    "plain content": request(messages=[{"role": "user", "content": WORDS}]),
    "system": request(system=[TEXT | {"cache_control": {"type": "ephemeral"}}]),
    "tools": request(tools=[{"name": "f", "description": WORDS}]),
    "tool_use": request({"type": "tool_use", "input": {"file_id": WORDS}}),
    "tool_result": request({"type": "tool_result", "content": [TEXT]}),
    "mcp_tool_result": request({"type": "mcp_tool_result", "content": WORDS}),
    "thinking": request({"type": "thinking", "thinking": WORDS, "signature": PNG}),
    "a text document": request({"type": "document", "source": {"type": "text", "data": WORDS}}),
    "a document of blocks": request(
        {"type": "document", "source": {"type": "content", "content": [TEXT]}}
    ),
    "output_text": request({"type": "output_text", "text": WORDS}),
    "refusal": request({"type": "refusal", "refusal": WORDS}),
    "tool_calls": request(
        messages=[
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"function": {"arguments": WORDS}}],
            }
        ]
    ),
    "the Responses shape": json.dumps({"input": WORDS}).encode(),
    "a block of the future": request({"type": "musing", "notes": {"deep": [WORDS]}}),
    "saved by PowerShell": request(TEXT).decode().encode("utf-16"),
    "saved by Notepad": b"\xef\xbb\xbf" + request(TEXT),
}


@pytest.mark.parametrize("data", HOLDS_THE_WORDS.values(), ids=list(HOLDS_THE_WORDS))
def test_text_is_counted_once_wherever_it_is(run_estimate, data):
    exact = len(tiktoken.get_encoding("o200k_base").encode_ordinary(WORDS))
    assert exact <= run_estimate(data, "gpt-5").as_pdf.tokens.max <= exact + 20


MEDIA = {
    "image": (source("image", PNG), 1560, 0),
    "GIF": (source("image", GIF), 1560, 0),
    "in a tool's result": ({"type": "tool_result", "content": [source("image", PNG)]}, 1560, 0),
    "image_url": (
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        1560,
        0,
    ),
    "input_image": ({"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}, 1560, 0),
    "document": (source("document", PDF), 3060, 6000),
    "file": (
        {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{PDF}"}},
        3060,
        6000,
    ),
}


@pytest.mark.parametrize(("block", "seen", "written"), MEDIA.values(), ids=list(MEDIA))
def test_base64_is_counted_as_what_it_holds(run_estimate, block, seen, written):
    result = run_estimate(request(block))
    assert result.image_tokens == seen
    assert written < result.text_tokens.max < written + 12
    assert result.as_pdf.tokens.max == seen + result.text_tokens.max


UNMEASURABLE = {
    "an image's URL": {"type": "image", "source": {"type": "url", "url": "https://example.com/a"}},
    "an image_url": {"type": "image_url", "image_url": {"url": "https://example.com/a"}},
    "a file id": {"type": "document", "source": {"type": "file", "file_id": "file_1"}},
    "redacted thinking": {"type": "redacted_thinking", "data": "abc"},
    "sound": {"type": "input_audio", "input_audio": {"data": "abc"}},
    "base64 in an unknown block": {"type": "hologram", "bytes": PNG},
    "damaged base64": source("image", "!!"),
    "a damaged image": source("image", PNG[:200]),
    "an image of nothing": {"type": "image"},
}


@pytest.mark.parametrize("block", UNMEASURABLE.values(), ids=list(UNMEASURABLE))
def test_what_cannot_be_measured_is_named(run_estimate, block):
    with pytest.raises(Problem, match=r"^messages\[0\]\.content\[1\]"):
        run_estimate(request(TEXT, block))


def test_an_empty_block_and_an_endless_word_are_counted(run_estimate):
    nothing, empty, endless = (
        run_estimate(
            request(*({"type": "text", "text": text} for text in texts)), "gpt-5"
        ).text_tokens.max
        for texts in ([], [""], ["a" * 1_000_000 + "\ud800"])
    )
    assert nothing < empty < 100_000 < endless


@pytest.mark.parametrize("data", [b'{"messages": [', b'[{"role": "user"}]', b'{"a":' * 100_000])
def test_what_is_no_request_is_refused(run_estimate, data):
    with pytest.raises(Problem) as refused:
        run_estimate(data)
    assert refused.value.status == 400
