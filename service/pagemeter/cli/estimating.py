"""`pagemeter estimate`. It needs no server and no database."""

from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.output import AsJson, one_line, print_json, printable, with_cause
from pagemeter.errors import Problem

if TYPE_CHECKING:
    from pagemeter.cli.inputs import Input
    from pagemeter.estimate.schemas import Estimate, EstimateOptions, Scenario


def estimate(
    paths: Annotated[
        list[Path],
        Argument(help="Documents, folders of them, or JSON requests.", metavar="PATH..."),
    ],
    model: Annotated[str, Option(metavar="ID", help="Such as claude-sonnet-4-5 or gpt-5.")],
    output_tokens: Annotated[int, Option(help="Of each answer.")] = 0,
    cached_tokens: Annotated[int, Option(help="Of each input, read from the cache.")] = 0,
    times: Annotated[int, Option(help="How often each is sent.")] = 1,
    tokenizer: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The model's own tokenizer.json.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bracket what documents would cost in a language model's tokens and dollars."""
    import asyncio

    from pagemeter.cli.checking import checked
    from pagemeter.cli.inputs import gather
    from pagemeter.estimate.schemas import EstimateOptions

    options = checked(
        EstimateOptions,
        model=model,
        output_tokens=output_tokens,
        cached_tokens=cached_tokens,
        times=times,
    )
    documents = gather(paths)
    found = asyncio.run(_estimate_each(documents, options, str(tokenizer) if tokenizer else None))
    if as_json:
        answers = [
            {"path": str(path), **answer.model_dump(mode="json")} for path, answer in found.items()
        ]
        if len(paths) > 1 or paths[0].is_dir():
            print_json(answers)
        elif answers:
            print_json(answers[0])
    elif found:
        _print_table(found)
    raise typer.Exit(0 if len(found) == len(documents) else 1)


async def _estimate_each(
    documents: Sequence["Input"], options: "EstimateOptions", tokenizer: str | None
) -> dict[Path, "Estimate"]:
    from pagemeter import estimate
    from pagemeter.documents.background import open_background_pool
    from pagemeter.estimate.schemas import Limits
    from pagemeter.settings import load_settings

    settings, found = load_settings(), {}
    limits = Limits(settings.max_pages, settings.max_image_pixels)
    terms = options, limits, settings.price_per_page, tokenizer
    async with aclosing(open_background_pool(settings, workers=1)) as annex:
        await annex.run(estimate.estimate, b'{"messages": []}', *terms)  # A bad model ends it here.
        for document in documents:
            try:
                found[document.path] = await annex.run(
                    estimate.estimate, document.read(settings.max_document_bytes), *terms
                )
            except Problem as problem:
                why = with_cause(problem)
                typer.echo(f"{one_line(document.path)}: refused: {printable(why)}", err=True)
    return found


def _print_table(found: dict[Path, "Estimate"]) -> None:
    from tabulate import SEPARATING_LINE, tabulate

    from pagemeter.credits import format_credits

    def rows(name: str, answers: Sequence["Estimate"]) -> list[list[object]]:
        pages, seen = sum(a.page_count for a in answers), sum(len(a.picture_pages) for a in answers)
        credits = format_credits(sum(answer.ocr_credits for answer in answers))
        return [
            [name, pages, "as it is", *_cells([answer.as_pdf for answer in answers]), ""],
            ["", "", "as text", *_cells([answer.as_text for answer in answers]), credits],
            ["", "", f"mixed, {seen} seen", *_cells([answer.as_mix for answer in answers]), ""],
        ]

    table: list[Sequence[object]] = [
        row for path, a in found.items() for row in rows(one_line(path), [a])
    ]
    table += [SEPARATING_LINE, *rows("Total", list(found.values()))]
    headings = "FILE", "PAGES", "SENT", "TOKENS", "USD", "FITS", "OCR CREDITS"
    sides = "left", "right", "left", "right", "right", "left", "right"
    first = next(iter(found.values()))
    window = f"{first.context_window:,} tokens" if first.context_window else "not known"
    typer.echo(f"{first.model}; its window is {window}\n")
    typer.echo(tabulate(table, headings, colalign=sides, disable_numparse=True))
    notes = (
        n for a in found.values() for n in (f"Text: {a.text_tokens.basis}.", *a.notes.values())
    )
    typer.echo("\n" + "\n".join(dict.fromkeys(notes)))


def _cells(scenarios: Sequence["Scenario | None"]) -> list[str]:
    known = [scenario for scenario in scenarios if scenario]
    if len(known) < len(scenarios):
        return ["?"] * 3

    def span(part: str, shape: str) -> str:
        ends = (
            sum(getattr(getattr(scenario, part), end) for scenario in known)
            for end in ("min", "max")
        )
        return " - ".join(dict.fromkeys(format(end, shape) for end in ends))

    fits = {scenario.fits for scenario in known}
    return [
        span("tokens", ","),
        span("usd", ",.4f"),
        "no" if False in fits else "?" if None in fits else "yes",
    ]
