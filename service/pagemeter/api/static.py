"""Serves the console's files, the API reference and the OpenAPI document."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Final

from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from pagemeter.api import openapi
from pagemeter.api.routing import JSON, Endpoint

CONSOLE: Final = Path(__file__).parents[1] / "console"

_PAGES: Final = {"index.html": "/", "docs.html": "/docs"}
# Explicit, because the system's MIME table may lack a type, and a module then fails to load.
_TYPES: Final = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def static_routes(endpoints: Sequence[Endpoint]) -> list[BaseRoute]:
    describe = cache(lambda: json.dumps(openapi.describe(endpoints)))
    files = [_file_route(file) for file in CONSOLE.rglob("*") if file.suffix in _TYPES]
    return [*files, Route("/openapi.json", lambda _: Response(describe(), media_type=JSON))]


def _file_route(file: Path) -> Route:
    path = _PAGES.get(file.name, f"/console/{file.relative_to(CONSOLE).as_posix()}")
    return Route(path, lambda _: FileResponse(file, media_type=_TYPES[file.suffix]))
