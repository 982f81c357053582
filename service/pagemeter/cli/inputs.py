"""Finds the documents under the paths that a user gives."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import typer

from pagemeter.cli.output import one_line
from pagemeter.datamodel.sizes import format_size
from pagemeter.documents.sniff import SNIFFED_BYTES, sniff
from pagemeter.errors import Code, Problem, SetupError

_SUFFIXES: Final = (
    *(".pdf", ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".jpf", ".jpx", ".j2k", ".j2c", ".jpc"),
)


@dataclass
class InputFile:
    path: Path
    name: Path
    """The path relative to the folder that was given, or else the file's name."""
    password: str = field(default="", repr=False)
    _piped: bytes | None = None

    def read(self, bytes_max: int) -> bytes:
        if self._piped is not None:
            return self._piped
        try:
            with self.path.open("rb") as file:
                data = file.read(bytes_max + 1)
                self._piped = None if file.seekable() else data  # A pipe can be read only once.
        except OSError as error:
            raise Problem(Code.INVALID_REQUEST, f"{error.strerror}.") from None
        if len(data) > bytes_max:
            raise Problem(
                Code.DOCUMENT_TOO_LARGE, f"A document may be at most {format_size(bytes_max)}."
            )
        return data


def find_documents(
    paths: Sequence[Path],
    is_output: Callable[[Path], bool] = lambda _: False,
    on_skipped: Callable[[Path], None] = lambda _: None,
) -> list[InputFile]:
    """A file that is named twice is taken once."""
    documents, seen = [], set()
    for given in paths:
        is_folder = os.path.isdir(given)  # noqa: PTH112 - unlike Path's, it never raises
        for path in _walk(given) if is_folder else [given]:
            if (real := os.path.realpath(path)) in seen or (is_folder and is_output(path)):
                continue
            seen.add(real)
            if not is_folder or path == given:
                documents.append(InputFile(path, Path(path.name)))
            elif _may_be_document(path):
                documents.append(InputFile(path, path.relative_to(given)))
            else:
                on_skipped(path)
                typer.echo(
                    f"{one_line(path)}: skipped: It is not a PDF or an image that we read.",
                    err=True,
                )
    if not documents:
        raise SetupError("There is no PDF there, and no image that we read.")
    return documents


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files are left out, and links to folders are not followed."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield folder  # Reading it will fail too, and say why.
        return
    for entry in entries:
        if not entry.name.startswith("."):
            is_folder = entry.is_dir(follow_symlinks=False)
            yield from _walk(Path(entry)) if is_folder else [Path(entry)]


def _may_be_document(path: Path) -> bool:
    try:
        if path.is_fifo() or path.is_socket():
            return False
        if path.suffix.lower() not in _SUFFIXES:
            with path.open("rb") as file:
                sniff(file.read(SNIFFED_BYTES))
    except (Problem, IsADirectoryError):
        return False
    except OSError:
        pass  # Keep it, so that reading it reports the error.
    return True
