"""Writes results to standard output, or to a folder with a manifest of its contents."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Final, Literal
from urllib.parse import urlencode

from pagemeter.cli.client.notes import has_failed_extraction
from pagemeter.cli.client.purchase import Purchase
from pagemeter.cli.inputs import InputFile
from pagemeter.cli.output import one_line, printable
from pagemeter.errors import SetupError

OutputFormat = Literal["text", "markdown", "json", "chunks", "pdf", "csv"]

MANIFEST: Final = ".pagemeter.jsonl"
# File systems allow 255 bytes, and a number and a suffix are added.
NAME_BYTES_MAX: Final = 230
_SUFFIXES: Final = {
    "text": ".txt",
    "markdown": ".md",
    "json": ".json",
    "chunks": ".chunks.jsonl",
    "pdf": ".pdf",
    "csv": ".json",  # The table is made from these, so a later run has every row without paying.
}


@dataclass(frozen=True)
class Download:
    result: dict[str, Any]
    content: bytes
    """The result in the format to write."""


def is_complete(result: dict[str, Any]) -> bool:
    return all(page["legible"] for page in result["pages"]) and not has_failed_extraction(result)


@dataclass(frozen=True)
class StdoutWriter:
    output_format: OutputFormat
    format_query: dict[str, str]
    """The options of the format, which cost nothing."""
    with_names: bool

    def has(self, document: InputFile, key: str) -> bool:
        return False

    def has_complete(self, document: InputFile, base_key: str) -> bool:
        return False

    def load(self, document: InputFile) -> None:
        return None

    def put_table(self, name: str, table: str) -> None:
        sys.stdout.flush()
        shown = printable(table.replace("\r\n", "\n")) if sys.stdout.isatty() else table
        sys.stdout.buffer.write(shown.encode(errors="replace"))
        sys.stdout.buffer.flush()

    def put(self, document: InputFile, purchase: Purchase, download: Download) -> None:
        if self.output_format == "pdf":
            sys.stdout.buffer.write(download.content)
            sys.stdout.buffer.flush()
        elif self.output_format == "json":
            print(json.dumps({"path": str(document.path), **download.result}), flush=True)
        elif self.output_format == "chunks":
            for chunk in map(json.loads, download.content.splitlines()):
                print(json.dumps({"path": str(document.path), **chunk}))
            sys.stdout.flush()
        elif self.output_format != "csv":
            heading = f"==> {one_line(document.path)} <==\n" if self.with_names else ""
            print(heading + printable(download.content.decode()), end="", flush=True)


@dataclass(frozen=True)
class _ManifestEntry:
    output: str
    source: str
    key: str
    complete_for: str = ""
    """The purchase's `base_key`, if every page was read in full. Version 0.1.0 did not note it."""
    format_options: str = ""


class FolderWriter:
    """No file here is ever replaced, since it may have been paid for."""

    def __init__(
        self, root: Path, output_format: OutputFormat, format_query: dict[str, str]
    ) -> None:
        self._root, self._suffix = root, _SUFFIXES[output_format]
        self.output_format, self.format_query = output_format, format_query
        self._format_options = urlencode(format_query)
        self._entries: dict[str, _ManifestEntry] = {}
        self._claimed: dict[Path, _ManifestEntry] = {}
        self._to_copy: list[tuple[InputFile, _ManifestEntry]] = []
        try:
            if (root / MANIFEST).exists():
                lines = (root / MANIFEST).read_bytes().splitlines()
                # A line that a crash cut short is skipped. Its document is replayed for free.
                entries = (
                    _ManifestEntry(**json.loads(line)) for line in lines if line.endswith(b'"}')
                )
                self._entries = {entry.output: entry for entry in entries}
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"Cannot read {root / MANIFEST}: {error}") from None
        self._entries_by_key = defaultdict(list)
        self._complete_by_base_key = defaultdict(list)
        for entry in self._entries.values():
            is_alike = entry.format_options == self._format_options
            is_alike &= entry.output.endswith(self._suffix)
            if is_alike and os.path.isfile(root / entry.output):  # noqa: PTH113
                self._entries_by_key[entry.key].append(entry)
                self._complete_by_base_key[entry.complete_for].append(entry)

    def prepare(self) -> None:
        """Fail before anything is paid for."""
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            (self._root / MANIFEST).open("a").close()
            for document, original in self._to_copy:
                content = (self._root / original.output).read_bytes()
                self._write(document, content, original.key, original.complete_for)
        except OSError as error:
            raise SetupError(f"Cannot write to {self._root}: {error.strerror}.") from None

    def is_output(self, path: Path) -> bool:
        return os.path.relpath(path, self._root) in self._entries

    def has(self, document: InputFile, key: str) -> bool:
        """Whether the result is here. `prepare` copies one that is under another name."""
        return self._claim(document, self._entries_by_key[key])

    def has_complete(self, document: InputFile, base_key: str) -> bool:
        """As `has`, for a result in any language whose every page was read in full."""
        return self._claim(document, self._complete_by_base_key[base_key])

    def load(self, document: InputFile) -> dict[str, Any]:
        """The result with extraction that `has` or `has_complete` last found for it."""
        path = self._root / self._claimed[document.path].output
        with suppress(OSError, ValueError):
            if isinstance(result := json.loads(path.read_bytes()), dict) and "extracted" in result:
                return result
        raise SetupError(f"Cannot read {one_line(path)}. Restore it, or delete it and run again.")

    def put_table(self, name: str, table: str) -> Path:
        """An earlier table may have been edited, so one that differs is left as it is."""
        # Without the byte order mark, Excel would not take it for UTF-8.
        content = table.encode("utf-8-sig", errors="replace")
        try:
            paths = (self._root / each for each in _names(name, ".csv"))
            path = next(p for p in paths if not os.path.lexists(p) or _holds(p, content))
            _write_whole(path, content)
        except OSError as error:
            raise SetupError(f"Cannot write to {self._root}: {error.strerror}.") from None
        return path

    def _claim(self, document: InputFile, entries: list[_ManifestEntry]) -> bool:
        if not entries:
            return False
        self._claimed[document.path] = entries[0]
        # If the source folder was moved or renamed, match on the relative path.
        relative_output, source = f"{document.name}{self._suffix}", os.path.realpath(document.path)
        if not any(
            entry.source == source
            or (entry.output == relative_output and not os.path.lexists(entry.source))
            for entry in entries
        ):
            self._to_copy.append((document, entries[0]))
        return True

    def put(self, document: InputFile, purchase: Purchase, download: Download) -> None:
        complete_for = purchase.base_key if is_complete(download.result) else ""
        self._write(document, download.content, purchase.key, complete_for)

    def _write(self, document: InputFile, content: bytes, key: str, complete_for: str) -> None:
        names = _names(document.name.name, self._suffix)
        outputs = (document.name.with_name(name) for name in names)
        output = next(output for output in outputs if not os.path.lexists(self._root / output))
        _write_whole(self._root / output, content)
        source = os.path.realpath(document.path)
        entry = _ManifestEntry(str(output), source, key, complete_for, self._format_options)
        with (self._root / MANIFEST).open("a") as manifest:
            manifest.write(f"\n{json.dumps(asdict(entry))}")


def _names(name: str, suffix: str) -> Iterator[str]:
    stem = os.fsdecode(os.fsencode(name)[:NAME_BYTES_MAX])
    return (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _write_whole(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.new")
    temporary.write_bytes(content)
    temporary.replace(target)
