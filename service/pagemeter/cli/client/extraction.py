"""The options of `pagemeter ocr` for extraction, and the table that it writes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Final

import typer

from pagemeter.cli.client.progress import Reporter
from pagemeter.cli.client.writers import FolderWriter, StdoutWriter
from pagemeter.cli.inputs import InputFile
from pagemeter.cli.output import one_line, pluralize
from pagemeter.datamodel.extraction import SCHEMA_BYTES_MAX
from pagemeter.datamodel.sizes import format_size
from pagemeter.errors import SetupError
from pagemeter.export.extracted_csv import extracted_csv

# The server's limit is on the compact form, and a file has indentation too.
FILE_BYTES_MAX: Final = 16 * SCHEMA_BYTES_MAX


def read_schema(file: BinaryIO) -> str:
    """As compact JSON, so that saving the file another way makes no other purchase."""
    raw = file.read(FILE_BYTES_MAX + 1)
    try:
        if len(raw) <= FILE_BYTES_MAX:
            schema = json.loads(raw)
            text = json.dumps(schema, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
            if len(text.encode()) <= SCHEMA_BYTES_MAX:
                return text
        reason = f"it may be at most {format_size(SCHEMA_BYTES_MAX)}"
    except UnicodeError:
        reason = "save it as UTF-8"
    except (ValueError, RecursionError) as error:
        reason = f"it is not valid JSON: {error}"
    raise typer.BadParameter(reason, param_hint="--schema")


def check_options(
    extract: str | None, schema: str | None, output_format: str, list_name: str | None
) -> None:
    """Fields that no output holds would be paid for in vain."""
    if extract and schema:
        raise typer.BadParameter("give either it or --extract", param_hint="--schema")
    if (extract or schema) and output_format not in ("csv", "json"):
        raise typer.BadParameter("only csv and json hold extracted fields", param_hint="--format")
    if output_format == "csv" and not (extract or schema):
        raise typer.BadParameter("csv needs --extract or --schema", param_hint="--format")
    if list_name is None:
        return
    if output_format != "csv":
        raise typer.BadParameter("it needs --format csv", param_hint="--rows")
    if extract and list_name != "items":
        raise typer.BadParameter("with --extract, the only list is items", param_hint="--rows")


def write_table(
    writer: StdoutWriter | FolderWriter,
    reporter: Reporter,
    documents: Sequence[InputFile],
    extracted: Mapping[Path, list[dict[str, Any]]],
    kind: str | None,
    list_name: str | None,
) -> None:
    entries = [(str(d.path), entry) for d in documents for entry in extracted.get(d.path, ())]
    if list_name and not all(isinstance(e["values"].get(list_name), list) for _, e in entries):
        raise SetupError(f"--rows: the schema's root has no list {list_name}. A repeat is free.")
    name = f"{kind}s" if kind else "extracted"
    with reporter.paused(isinstance(writer, StdoutWriter)):
        path = writer.put_table(
            f"{name}-items" if list_name else name, extracted_csv(entries, list_name)
        )
    if path:
        reporter.say(f"Wrote {one_line(path)}, from {pluralize(len(entries), kind or 'document')}.")
