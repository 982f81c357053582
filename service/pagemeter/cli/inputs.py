"""The documents that a user's paths stand for."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from pagemeter.documents.sniff import SNIFFED_BYTES, sniff
from pagemeter.errors import Code, Problem

# The most that any server can be set to take.
FILE_BYTES_MAX: Final = 500 * 1024 * 1024

_SUFFIXES: Final = (".pdf", ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


@dataclass(frozen=True)
class Input:
    path: Path
    name: Path
    """Its place in the folder that was named, or else its own name."""

    def read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(FILE_BYTES_MAX + 1)
        except OSError as error:
            raise Problem(Code.INVALID_REQUEST, f"{error.strerror}.") from None
        if len(data) > FILE_BYTES_MAX:
            raise Problem(Code.DOCUMENT_TOO_LARGE)
        return data


@dataclass
class Inputs:
    documents: list[Input] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Files in folders that are no documents, by their bytes or by their names."""


def gather(paths: Sequence[Path], is_ours: Callable[[Path], bool] = lambda _: False) -> Inputs:
    """A file that is named twice is taken once."""
    inputs, seen = Inputs(), set()
    for given in paths:
        is_folder = os.path.isdir(given)  # noqa: PTH112 - unlike Path's, it never raises
        for path in _walk(given) if is_folder else [given]:
            if (real := os.path.realpath(path)) in seen or (is_folder and is_ours(path)):
                continue
            seen.add(real)
            if not is_folder or path == given:
                inputs.documents.append(Input(path, Path(path.name)))
            elif _may_be_document(path):
                inputs.documents.append(Input(path, path.relative_to(given)))
            else:
                inputs.skipped.append(path)
    return inputs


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
        pass  # It is tried, so that the user hears why it failed.
    return True
