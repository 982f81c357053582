"""Collects the text and media of a request in Anthropic's or OpenAI's format.

Any value that is not known to be something else is counted as text, so a new block type is never
free. A block that cannot be measured is an error.
"""

import base64
import json
import re
from collections.abc import Callable
from typing import Any, Final

from pagemeter.documents.data_urls import DATA_URL_HEAD
from pagemeter.errors import Code, Problem
from pagemeter.estimate.contents import Contents

# The formatting tokens that the provider adds around a message.
MESSAGE_TOKENS: Final = 3
DEPTH_MAX: Final = 64
# Commas and opening brackets bound the parser's memory. A 1M-token window holds far fewer.
JSON_DELIMITERS_MAX: Final = 3_000_000

_JSON_START: Final = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*[{\[][\s\0]*["{}\]]')
_CONVERSATION: Final = ("system", "instructions", "messages", "input")
_SCHEMAS: Final = (
    "tools",
    "functions",
    "response_format",
    "output_format",
    "output_config",
    "text",
)
_PROVIDER_STATE: Final = ("previous_response_id", "conversation", "prompt", "mcp_servers")

_NOT_SENT: Final = {"type", "cache_control", "signature", "media_type", "detail"}
_TEXT_KEYS: Final = {
    "text",
    "content",
    "thinking",
    "refusal",
    "arguments",
    "output",
    *_CONVERSATION,
}
_UNMEASURABLE: Final = {
    "file_id": "a file id",
    "file_url": "a URL",
    "encrypted_content": "encrypted",
    "input_audio": "sound",
    "audio": "sound",
    "video_url": "a video",
}
_UNMEASURABLE_TYPES: Final = {
    "url": "a URL",
    "redacted_thinking": "encrypted",
    "item_reference": "an id",
}
_MEDIA_TYPES: Final = {"image", "image_url", "input_image", "document", "file", "input_file"}
_MEDIA_KEYS: Final = ("source", "image_url", "file", "file_data")
_BASE64: Final = re.compile(r"[A-Za-z0-9+/_\r\n-]{80,}={0,2}\s*")


def is_json(data: bytes) -> bool:
    return bool(_JSON_START.match(data))


def walk(data: bytes, contents: Contents) -> None:
    if sum(map(data.count, b",[{")) > JSON_DELIMITERS_MAX:
        raise _invalid("The request", f"it has over {JSON_DELIMITERS_MAX:,} commas and brackets")
    try:
        request = json.loads(data)
    except json.JSONDecodeError as error:
        raise _invalid(
            f"line {error.lineno}, column {error.colno}", f"not JSON: {error.msg}"
        ) from None
    except (ValueError, RecursionError):
        raise _invalid("The request", "not UTF-8, or beyond the JSON parser's limits") from None
    if not isinstance(request, dict) or not request.keys() & {"messages", "input"}:
        raise _invalid("The request", "it must be an object with `messages`")
    for key, value in request.items():
        if value and key in _PROVIDER_STATE:
            raise _invalid(
                key, "it refers to the provider's stored state, so it cannot be measured"
            )
        if value and key in _SCHEMAS:
            contents.texts.append(_to_json(value))
        if key in _CONVERSATION:
            _Walker(contents).visit(value, key, key, 0)
    files = {page.file for page in (*contents.pages, *contents.pictures)}
    contents.prompt_bytes = len(data) - sum(file.base64_bytes for file in files)


class _Walker:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def visit(self, value: Any, key: str, path: str, depth: int) -> None:
        if depth > DEPTH_MAX:
            raise _invalid(path, f"nested over {DEPTH_MAX} deep")
        if isinstance(value, dict):
            self._visit_object(value, path, depth)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self.visit(item, key, f"{path}[{index}]", depth + 1)
        elif isinstance(value, str) and key not in _TEXT_KEYS and _is_encoded(value):
            raise _invalid(path, "base64 in a block that is not known, so it cannot be measured")
        elif value is not None:
            self._contents.texts.append(value if isinstance(value, str) else _to_json(value))

    def _visit_object(self, block: dict[str, Any], path: str, depth: int) -> None:
        kind, contents = str(block.get("type")), self._contents
        unknown = next((what for key, what in _UNMEASURABLE.items() if block.get(key)), None)
        if what := unknown or _UNMEASURABLE_TYPES.get(kind):
            raise _invalid(path, f"it is {what}, so it cannot be measured")
        if kind in _MEDIA_TYPES and not any(block.get(key) for key in _MEDIA_KEYS):
            raise _invalid(path, "it holds nothing that can be measured")
        contents.framing_tokens += MESSAGE_TOKENS if "role" in block else 1
        for key, value in block.items():
            here = f"{path}.{key[:50]}"
            if key in _NOT_SENT or value is None:
                continue
            if key == "image_url":
                self._decode(
                    value.get("url") if isinstance(value, dict) else value,
                    here,
                    contents.add_picture,
                )
            elif key == "file_data":
                self._decode(value, here, contents.add_document)
            elif (kind, key) == ("base64", "data"):
                self._decode(value, here, contents.add_picture)
            elif (kind, key) == ("text", "data") or (key == "input" and kind.endswith("tool_use")):
                # A tool's arguments are data, even where they look like blocks.
                contents.texts.append(value if isinstance(value, str) else _to_json(value))
            else:
                self.visit(value, key, here, depth + 1)

    @staticmethod
    def _decode(encoded: Any, path: str, add: Callable[[bytes], None]) -> None:
        text = str(encoded)
        text = text[head.end() :] if (head := DATA_URL_HEAD.match(text)) else text
        if re.match(r"\w{1,20}://", text):
            raise _invalid(path, "it is a URL, so it cannot be measured")
        try:
            add(base64.b64decode("".join(text.split()), validate=True))
        except ValueError:
            raise _invalid(path, "the base64 is damaged") from None
        except Problem as problem:
            problem.detail = f"{path}: {problem.detail}"
            raise


def _is_encoded(text: str) -> bool:
    return bool(DATA_URL_HEAD.match(text) or _BASE64.fullmatch(text))


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _invalid(where: str, fault: str) -> Problem:
    return Problem(Code.INVALID_REQUEST, f"{where}: {fault}.")
