"""Where results go: to standard output, or to a folder that remembers what it holds."""

import json
import os
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Final, Literal

from pagemeter.cli.inputs import Input
from pagemeter.cli.output import one_line, printable
from pagemeter.errors import SetupError

Shape = Literal["text", "json"]

RECORD: Final = ".pagemeter.jsonl"
# File systems allow 255 bytes, and a number and a suffix are added.
NAME_BYTES_MAX: Final = 230


def as_text(result: dict[str, Any]) -> str:
    return "\f".join(f"{page['text']}\n" for page in result["pages"])


@dataclass(frozen=True)
class Screen:
    shape: Shape
    with_names: bool

    def has(self, document: Input, key: str) -> bool:
        return False

    def put(self, document: Input, key: str, result: dict[str, Any]) -> None:
        if self.shape == "json":
            print(json.dumps({"path": str(document.path), **result}), flush=True)
        else:
            heading = f"==> {one_line(document.path)} <==\n" if self.with_names else ""
            print(heading + printable(as_text(result)), end="", flush=True)


@dataclass(frozen=True)
class _Note:
    output: str
    source: str
    key: str


class Folder:
    """A file here is replaced only by a newer reading of the document that it came from."""

    def __init__(self, root: Path, shape: Shape) -> None:
        self._root, self._suffix = root, {"text": ".txt", "json": ".json"}[shape]
        self._notes: dict[str, _Note] = {}
        try:
            if (root / RECORD).exists():
                lines = (root / RECORD).read_bytes().splitlines()
                # A line that a crash cut short only costs a repeat, which the server does free.
                notes = (_Note(**json.loads(line)) for line in lines if line.endswith(b'"}'))
                self._notes = {note.output: note for note in notes}
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"Cannot read {root / RECORD}: {error}") from None

    def prepare(self) -> None:
        """Fail before anything is paid for."""
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            (self._root / RECORD).open("a").close()
        except OSError as error:
            raise SetupError(f"Cannot write to {self._root}: {error.strerror}.") from None

    def holds(self, path: Path) -> bool:
        return os.path.relpath(path, self._root) in self._notes

    def has(self, document: Input, key: str) -> bool:
        note = self._notes.get(output := self._output(document, key))
        return note is not None and note.key == key and (self._root / output).exists()

    def put(self, document: Input, key: str, result: dict[str, Any]) -> None:
        note = _Note(self._output(document, key), os.path.realpath(document.path), key)
        target = self._root / note.output
        target.parent.mkdir(parents=True, exist_ok=True)
        content = (
            as_text(result) if self._suffix == ".txt" else json.dumps(result, ensure_ascii=False)
        )
        draft = target.with_name(f".{target.name}.new")
        draft.write_text(content, encoding="utf-8")
        draft.replace(target)
        with (self._root / RECORD).open("a") as record:
            record.write(f"\n{json.dumps(asdict(note))}")
        self._notes[note.output] = note

    def _output(self, document: Input, key: str) -> str:
        """The first name that is free, or that this document has had before."""
        stem = os.fsdecode(os.fsencode(document.name.name)[:NAME_BYTES_MAX])
        names = (f"{stem}{f'-{n}' if n > 1 else ''}{self._suffix}" for n in count(1))
        outputs = (str(document.name.with_name(name)) for name in names)
        return next(output for output in outputs if self._may_take(output, document, key))

    def _may_take(self, output: str, document: Input, key: str) -> bool:
        if (note := self._notes.get(output)) is None:
            return not os.path.lexists(self._root / output)
        was_moved = note.key == key and not os.path.lexists(note.source)
        return was_moved or note.source == os.path.realpath(document.path)
