"""`pagemeter ocr`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pagemeter.cli.client.calls import to_query
from pagemeter.cli.output import one_line, pluralize
from pagemeter.datamodel.chunking import CHUNK_TOKENS_DEFAULT, CHUNK_TOKENS_MAX, CHUNK_TOKENS_MIN


def ocr(
    paths: Annotated[list[Path], Argument(help="Files, and folders to search.", metavar="PATH...")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write one file a document here.")
    ] = None,
    output_format: Annotated[
        Literal["text", "markdown", "json", "chunks", "pdf", "csv"] | None,
        Option("--format", help="By default text, or csv with --extract or --schema."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Short for --format json.")] = False,
    max_tokens: Annotated[
        int,
        Option(min=CHUNK_TOKENS_MIN, max=CHUNK_TOKENS_MAX, metavar="N", help="In each chunk."),
    ] = CHUNK_TOKENS_DEFAULT,
    page_markers: Annotated[
        bool, Option("--page-markers", help="In Markdown, mark where each page begins.")
    ] = False,
    pages: Annotated[str | None, Option(help="Only these of each document, as in 1-3,7.")] = None,
    mode: Annotated[Literal["auto", "ocr"], Option(help="'ocr' ignores a PDF's text.")] = "auto",
    language: Annotated[str | None, Option(help="ISO 639 codes, such as en,ru.")] = None,
    reread: Annotated[
        bool,
        Option(
            "--reread",
            help="Pay again for what failed extraction, or with --language was read in full.",
        ),
    ] = False,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="Have this model read gaps and formulas, at its price."),
    ] = None,
    extract: Annotated[
        Literal["invoice", "receipt"] | None, Option(help="Extract the fields of each.")
    ] = None,
    schema: Annotated[
        typer.FileBinaryRead | None,
        Option(metavar="FILE", help="Extract the values of this JSON Schema."),
    ] = None,
    rows: Annotated[
        str | None, Option(metavar="LIST", help="In CSV, a row for each of a list, such as items.")
    ] = None,
    include: Annotated[str | None, Option(help="Also give any of words,images,pdf.")] = None,
    max_credits: Annotated[
        str | None, Option(metavar="N", help="Stop if the total is more.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the price.")] = False,
) -> None:
    """Read documents on the server at PAGEMETER_URL, with PAGEMETER_API_KEY.

    A locked PDF's password is taken from PAGEMETER_PDF_PASSWORD, or else asked for.
    """
    import asyncio
    import sys

    from pagemeter.cli.client.api import connect
    from pagemeter.cli.client.batch import Batch
    from pagemeter.cli.client.extraction import check_options, read_schema, write_table
    from pagemeter.cli.client.progress import Reporter
    from pagemeter.cli.client.writers import FolderWriter, OutputFormat, StdoutWriter
    from pagemeter.cli.inputs import find_documents
    from pagemeter.credits import parse_credits

    try:
        cap_millicredits = None if max_credits is None else parse_credits(max_credits)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--max-credits") from None
    default_format: OutputFormat = "csv" if extract or schema else "text"
    output_format = "json" if as_json else output_format or default_format
    schema_text = read_schema(schema) if schema else None
    check_options(extract, schema_text, output_format, rows)
    format_query = _format_query(output_format, max_tokens, page_markers)
    folder = FolderWriter(out, output_format, format_query) if out else None
    skipped: list[Path] = []
    documents = find_documents(
        paths, lambda p: bool(folder and folder.is_output(p)), skipped.append
    )
    names = {name.strip() for name in include.split(",")} if include else set()
    if output_format == "pdf":
        names.add("pdf")
        if not folder and (len(documents) > 1 or sys.stdout.isatty()):
            message = "pdf needs --out, or one document and a redirected output"
            raise typer.BadParameter(message, param_hint="--format")
    # The query goes into the idempotency key, so another order must not make another purchase.
    extras = ",".join(sorted(names)) or None
    query = to_query(pages=pages, mode=mode, language=language, include=extras, model=model)
    query |= to_query(extract=extract, schema=schema_text)

    async def main(reporter: Reporter) -> bool:
        async with connect(reporter.waiting) as api:
            writer = folder or StdoutWriter(output_format, format_query, len(documents) > 1)
            batch = Batch(api, query, writer, reporter, reread)
            quotes = await batch.price(documents)
            for quoted in quotes if dry_run else ():
                reporter.say(f"{one_line(quoted.document.path)}: {pluralize(quoted.pages, 'page')}")
            await batch.approve(quotes, cap_millicredits)
            if not dry_run:
                if folder:
                    folder.prepare()
                await batch.read(quotes)
                if output_format == "csv":
                    write_table(writer, reporter, documents, batch.extracted, extract, rows)
                for line in batch.summary(skipped):
                    reporter.say(line)
            return batch.succeeded

    try:
        with Reporter() as reporter:
            succeeded = asyncio.run(main(reporter))
    except KeyboardInterrupt:
        typer.echo("Stopped. Run it again to go on: nothing is paid for twice.", err=True)
        raise typer.Exit(130) from None
    raise typer.Exit(0 if succeeded else 1)


def _format_query(output_format: str, max_tokens: int, page_markers: bool) -> dict[str, str]:
    if max_tokens != CHUNK_TOKENS_DEFAULT and output_format != "chunks":
        raise typer.BadParameter("it needs --format chunks", param_hint="--max-tokens")
    if page_markers and output_format != "markdown":
        raise typer.BadParameter("it needs --format markdown", param_hint="--page-markers")
    if output_format == "chunks":
        return {"max_tokens": str(max_tokens)}
    return {"page_markers": "true"} if page_markers else {}
