"""Where results go: to standard output, or to a folder that remembers what it holds."""

import json
import os
from collections import defaultdict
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
    """No file here is ever replaced, since it may have been paid for."""

    def __init__(self, root: Path, shape: Shape) -> None:
        self._root, self._suffix = root, {"text": ".txt", "json": ".json"}[shape]
        self._notes: dict[str, _Note] = {}
        self._to_copy: list[tuple[Input, _Note]] = []
        try:
            if (root / RECORD).exists():
                lines = (root / RECORD).read_bytes().splitlines()
                # A line that a crash cut short only costs a repeat, which the server does free.
                notes = (_Note(**json.loads(line)) for line in lines if line.endswith(b'"}'))
                self._notes = {note.output: note for note in notes}
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"Cannot read {root / RECORD}: {error}") from None
        self._readings = defaultdict(list)
        for note in self._notes.values():
            if note.output.endswith(self._suffix) and os.path.isfile(root / note.output):  # noqa: PTH113
                self._readings[note.key].append(note)

    def prepare(self) -> None:
        """Fail before anything is paid for."""
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            (self._root / RECORD).open("a").close()
            for document, twin in self._to_copy:
                self._write(document, twin.key, (self._root / twin.output).read_bytes())
        except OSError as error:
            raise SetupError(f"Cannot write to {self._root}: {error.strerror}.") from None

    def holds(self, path: Path) -> bool:
        return os.path.relpath(path, self._root) in self._notes

    def has(self, document: Input, key: str) -> bool:
        """A reading that is here under another document's name is copied, by `prepare`."""
        if not (notes := self._readings[key]):
            return False
        # A folder that was moved or renamed whole keeps its files' places.
        place, source = f"{document.name}{self._suffix}", os.path.realpath(document.path)
        if not any(
            n.source == source or (n.output == place and not os.path.lexists(n.source))
            for n in notes
        ):
            self._to_copy.append((document, notes[0]))
        return True

    def put(self, document: Input, key: str, result: dict[str, Any]) -> None:
        text = as_text(result) if self._suffix == ".txt" else json.dumps(result, ensure_ascii=False)
        self._write(document, key, text.encode())

    def _write(self, document: Input, key: str, content: bytes) -> None:
        stem = os.fsdecode(os.fsencode(document.name.name)[:NAME_BYTES_MAX])
        names = (f"{stem}{f'-{n}' if n > 1 else ''}{self._suffix}" for n in count(1))
        outputs = (document.name.with_name(name) for name in names)
        output = next(output for output in outputs if not os.path.lexists(self._root / output))
        target = self._root / output
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.new")
        draft.write_bytes(content)
        draft.replace(target)
        note = _Note(str(output), os.path.realpath(document.path), key)
        with (self._root / RECORD).open("a") as record:
            record.write(f"\n{json.dumps(asdict(note))}")
