"""A request to each route in curl, Python and Node.

The viewer's own snippets cannot send a file: they send its name as the body.
"""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pprint import pformat
from typing import Any, Final

from pagemeter.api.http.routing import BYTES, JSON
from pagemeter.api.openapi.examples import EXAMPLES

DOCUMENT_NAME: Final = "scan.pdf"
_VARIABLE: Final = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class _Request:
    """In `url` and `headers`, `{NAME}` stands for an environment variable."""

    method: str
    url: str
    headers: dict[str, str]
    sends_document: bool
    json_body: dict[str, Any] | None
    saves_to: str | None
    """The file for an answer that is not text."""


def code_samples(method: str, path: str, operation: Mapping[str, Any]) -> list[dict[str, str]]:
    request = _request(method, path, operation)
    return [
        {"lang": "shell", "label": "curl", "source": _curl(request)},
        {"lang": "python", "label": "Python", "source": _python(request)},
        {"lang": "node", "label": "Node", "source": _node(request)},
    ]


def _request(method: str, path: str, operation: Mapping[str, Any]) -> _Request:
    required = [p["name"] for p in operation["parameters"] if p["in"] == "query" and p["required"]]
    target = path + ("?" + "&".join(f"{name}={{{name}}}" for name in required) if required else "")
    bodies = operation.get("requestBody", {}).get("content", {})
    success = next(each for status, each in operation["responses"].items() if status[0] == "2")
    answers = list(success.get("content", ()))

    headers, json_body = {}, None
    if operation["security"]:
        headers["Authorization"] = "Bearer {PAGEMETER_API_KEY}"
    if len(answers) > 1:
        headers["Accept"] = answers[0]
    if bodies:
        headers["Content-Type"] = BYTES if BYTES in bodies else JSON
    if headers.get("Content-Type") == JSON:
        json_body = EXAMPLES.get(bodies[JSON]["schema"]["$ref"].rpartition("/")[2], {})
    saves_to = {"application/pdf": "result.pdf", BYTES: "download"}.get(next(iter(answers), ""))
    url = "{PAGEMETER_URL}" + _VARIABLE.sub(lambda match: match[0].upper(), target)
    return _Request(method, url, headers, BYTES in bodies, json_body, saves_to)


def _curl(request: _Request) -> str:
    def quoted(text: str) -> str:
        return '"' + _VARIABLE.sub(r"${\1}", text) + '"'

    method = "" if request.method == "GET" else f"-X {request.method} "
    lines = [f"curl {method}{quoted(request.url)}"]
    lines += [f"-H {quoted(f'{name}: {value}')}" for name, value in request.headers.items()]
    if request.sends_document:
        lines.append(f"--data-binary @{DOCUMENT_NAME}")
    elif request.json_body is not None:
        lines.append(f"--data {shlex.quote(json.dumps(request.json_body))}")
    if request.saves_to:
        lines.append(f"--fail --output {request.saves_to}")
    return " \\\n  ".join(lines)


def _python(request: _Request) -> str:
    def quoted(text: str) -> str:
        filled, variables = _VARIABLE.subn(r"{environ['\1']}", text)
        return f'f"{filled}"' if variables else f'"{text}"'

    arguments = [quoted(request.url)]
    if request.headers:
        pairs = [f'        "{name}": {quoted(value)},\n' for name, value in request.headers.items()]
        arguments.append(f"headers={{\n{''.join(pairs)}    }}")
    if request.sends_document:
        arguments.append(f'data=open("{DOCUMENT_NAME}", "rb")')
    elif request.json_body is not None:
        arguments.append(f"json={pformat(request.json_body, 1, 200, sort_dicts=False)}")
    lines = ["from os import environ", "", "import requests", ""]
    lines += [f"response = requests.{request.method.lower()}("]
    lines += [*(f"    {argument}," for argument in arguments), ")"]
    if request.saves_to:
        lines += ["response.raise_for_status()", f'with open("{request.saves_to}", "wb") as file:']
        lines += ["    file.write(response.content)"]
    else:
        lines += ["print(response.text)"]
    return "\n".join(lines)


def _node(request: _Request) -> str:
    def quoted(text: str) -> str:
        filled, variables = _VARIABLE.subn(r"${process.env.\1}", text)
        return f"`{filled}`" if variables else f'"{text}"'

    lines = []
    if request.sends_document or request.saves_to:
        lines += ['import fs from "node:fs";', ""]
    lines += [f"const response = await fetch({quoted(request.url)}, {{"]
    lines += [f'  method: "{request.method}",']
    if request.headers:
        pairs = [f'    "{name}": {quoted(value)},' for name, value in request.headers.items()]
        lines += ["  headers: {", *pairs, "  },"]
    if request.sends_document:
        lines += [f'  body: fs.readFileSync("{DOCUMENT_NAME}"),']
    elif request.json_body is not None:
        lines += [f"  body: JSON.stringify({json.dumps(request.json_body)}),"]
    lines += ["});"]
    if request.saves_to:
        lines += ["if (!response.ok) throw new Error(await response.text());"]
        lines += [
            f'fs.writeFileSync("{request.saves_to}", Buffer.from(await response.arrayBuffer()));'
        ]
    else:
        lines += ["console.log(await response.text());"]
    return "\n".join(lines)
