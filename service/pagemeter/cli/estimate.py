"""`pagemeter estimate`. It needs no server and no database."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.output import AsJson, one_line, print_columns, print_json, printable, with_cause
from pagemeter.errors import Problem

if TYPE_CHECKING:
    from pagemeter.cli.inputs import InputFile
    from pagemeter.estimate.schemas import Estimate, EstimateOptions, Scenario


def estimate(
    paths: Annotated[
        list[Path],
        Argument(help="Documents, folders of them, or JSON requests.", metavar="PATH..."),
    ],
    model: Annotated[str, Option(metavar="ID", help="Such as claude-sonnet-4-5 or gpt-5.")],
    output_tokens: Annotated[int, Option(help="Per response.")] = 0,
    cached_tokens: Annotated[int, Option(help="Input tokens read from the cache.")] = 0,
    times: Annotated[int, Option(help="How often each is sent.")] = 1,
    tokenizer: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The model's own tokenizer.json.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what documents would cost in a language model's tokens and dollars."""
    import asyncio

    from pagemeter.cli.inputs import find_documents
    from pagemeter.cli.validation import validate_options
    from pagemeter.estimate.schemas import EstimateOptions

    options = validate_options(
        EstimateOptions,
        model=model,
        output_tokens=output_tokens,
        cached_tokens=cached_tokens,
        times=times,
    )
    documents = find_documents(paths)
    found = asyncio.run(_estimate_each(documents, options, str(tokenizer) if tokenizer else None))
    if as_json:
        estimates = [
            {"path": str(path), **result.model_dump(mode="json")} for path, result in found.items()
        ]
        if len(paths) > 1 or paths[0].is_dir():
            print_json(estimates)
        elif estimates:
            print_json(estimates[0])
    elif found:
        _print_table(found)
    raise typer.Exit(0 if len(found) == len(documents) else 1)


async def _estimate_each(
    documents: Sequence["InputFile"], options: "EstimateOptions", tokenizer: str | None
) -> dict[Path, "Estimate"]:
    from pagemeter import estimate
    from pagemeter.cli.passwords import Passwords
    from pagemeter.documents.background import open_background_pool
    from pagemeter.estimate.schemas import Limits
    from pagemeter.settings import load_settings

    settings, passwords, found = load_settings(), Passwords(), {}
    limits = Limits(settings.max_pages, settings.max_image_pixels)
    arguments = options, limits, settings.price_per_page, tokenizer
    async with aclosing(open_background_pool(settings, workers=1)) as pool:
        # An empty request first, so that an unknown model is reported only once.
        await pool.run(estimate.estimate, b'{"messages": []}', *arguments)
        for document in documents:
            try:
                data = document.read(settings.max_document_bytes)
                attempt = partial(pool.run, estimate.estimate, data, *arguments)
                found[document.path] = await passwords.unlock(document.path, attempt)
            except Problem as problem:
                reason = with_cause(problem)
                typer.echo(f"{one_line(document.path)}: refused: {printable(reason)}", err=True)
    return found


def _print_table(found: dict[Path, "Estimate"]) -> None:
    rows = [row for path, result in found.items() for row in _rows(one_line(path), [result])]
    total = _rows("Total", list(found.values()))
    headings = "FILE", "PAGES", "SENT", "TOKENS", "USD", "FITS", "OCR CREDITS"
    first = next(iter(found.values()))
    window = f"{first.context_window:,} tokens" if first.context_window else "not known"
    typer.echo(f"{first.model}; its window is {window}\n")
    print_columns([headings, *rows, [], *total], right_aligned=(1, 3, 4, 6))
    notes = (
        note
        for result in found.values()
        for note in (f"Text: {result.text_tokens.basis}.", *result.notes.values())
    )
    typer.echo("\n" + "\n".join(dict.fromkeys(notes)))


def _rows(name: str, estimates: Sequence["Estimate"]) -> list[list[object]]:
    from pagemeter.credits import format_credits

    pages = sum(result.page_count for result in estimates)
    mixed = f"mixed, {sum(len(result.picture_pages) for result in estimates)} seen"
    credits = format_credits(sum(result.ocr_credits for result in estimates))
    return [
        [name, pages, "as it is", *_cells([result.as_pdf for result in estimates]), ""],
        ["", "", "as text", *_cells([result.as_text for result in estimates]), credits],
        ["", "", mixed, *_cells([result.as_mix for result in estimates]), ""],
    ]


def _cells(scenarios: Sequence["Scenario | None"]) -> list[str]:
    known = [scenario for scenario in scenarios if scenario]
    if len(known) < len(scenarios):
        return ["?"] * 3

    def span(part: str, format_spec: str) -> str:
        ends = (
            sum(getattr(getattr(scenario, part), end) for scenario in known)
            for end in ("min", "max")
        )
        return " - ".join(dict.fromkeys(format(end, format_spec) for end in ends))

    fits = {scenario.fits for scenario in known}
    return [
        span("tokens", ","),
        span("usd", ",.4f"),
        "no" if False in fits else "?" if None in fits else "yes",
    ]
