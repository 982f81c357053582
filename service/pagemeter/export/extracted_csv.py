"""Writes extracted fields as CSV, with a row for each document or for each item of a list."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final

from pagemeter.export.spreadsheet import csv_lines, text_cell

Entry = Mapping[str, Any]
"""One of a result's `extracted`, as JSON."""
Path = tuple[str, ...]

_DECIMAL: Final = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def extracted_csv(entries: Iterable[tuple[str, Entry]], list_name: str | None = None) -> str:
    """Each entry comes with its file's name. `list_name` chooses the list whose items are rows."""
    rows = [(name, entry, cells) for name, entry in entries for cells in _rows(entry, list_name)]
    paths = dict.fromkeys(path for _, _, cells in rows for path in cells)
    # An object that is null in one row has columns from another.
    parents = {path[:length] for path in paths for length in range(len(path))}
    columns = [path for path in paths if path not in parents]
    # A spreadsheet would take a range of pages for a date.
    header = ["file", "first_page", "last_page", *map(".".join, columns), "failed_checks"]
    table: list[list[Any]] = [header]
    for name, entry, cells in rows:
        failed = " ".join(check for check, has_passed in entry["checks"].items() if not has_passed)
        pages = entry["pages"]
        table.append([name, pages[0], pages[-1], *map(cells.get, columns), failed])
    return csv_lines(map(_cell, row) for row in table)


def _rows(entry: Entry, list_name: str | None) -> Iterator[dict[Path, Any]]:
    """An item's row repeats its document's fields. A document with no items still has a row."""
    values = entry["values"]
    if list_name is None:
        yield dict(_flatten(values, ()))
        return
    others = {name: value for name, value in values.items() if name != list_name}
    for item in values[list_name] or [None]:
        yield dict(_flatten(others | {list_name: item}, ()))


def _flatten(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _flatten(each, (*path, name))
    else:
        yield path, value


def _cell(value: Any) -> object:
    """A list of objects is given as its length."""
    if isinstance(value, list):
        is_nested = any(isinstance(each, dict | list) for each in value)
        texts = ("" if each is None else str(each) for each in value)
        value = len(value) if is_nested else ", ".join(texts)
    if isinstance(value, str) and not _DECIMAL.fullmatch(value):
        return text_cell(value)
    return value
