"""Serves the console's files, the API reference and the OpenAPI document."""

import gzip
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Final

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from pagemeter.api.http.routing import JSON, Endpoint
from pagemeter.api.openapi import document
from pagemeter.settings import Settings

CONSOLE: Final = Path(__file__).parents[1] / "console"

_ASSETS: Final = package_files("pagemeter_assets")  # See hatch_build.py.
_VIEWER: Final = Path(str(_ASSETS / "scalar.js"))
_KATEX: Final = Path(str(_ASSETS / "katex.js"))
_PAGES: Final = {"index.html": "/", "docs.html": "/docs"}
# Explicit, because the system's MIME table may lack a type, and a module then fails to load.
_TYPES: Final = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def static_routes(endpoints: Sequence[Endpoint], settings: Settings) -> list[BaseRoute]:
    describe = cache(lambda: json.dumps(document.describe(endpoints, settings)))
    files = [_file_route(file) for file in CONSOLE.rglob("*") if file.suffix in _TYPES]
    return [
        *files,
        Route("/console/scalar.js", _viewer),
        Route("/console/katex.js", lambda _: FileResponse(_KATEX, media_type=_TYPES[".js"])),
        Route("/openapi.json", lambda _: Response(describe(), media_type=JSON)),
    ]


def _viewer(request: Request) -> Response:
    """Scalar, which draws the reference. It is compressed, since it is several megabytes."""
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return FileResponse(_VIEWER, media_type=_TYPES[".js"])
    return Response(_compressed_viewer(), 200, {"Content-Encoding": "gzip"}, _TYPES[".js"])


@cache
def _compressed_viewer() -> bytes:
    return gzip.compress(_VIEWER.read_bytes(), compresslevel=6)


def _file_route(file: Path) -> Route:
    path = _PAGES.get(file.name, f"/console/{file.relative_to(CONSOLE).as_posix()}")
    return Route(path, lambda _: FileResponse(file, media_type=_TYPES[file.suffix]))
