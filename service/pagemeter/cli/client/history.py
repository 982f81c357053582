"""`pagemeter statement`, `charges` and `jobs`, for the account behind PAGEMETER_API_KEY."""

from typing import Annotated, Any, Final, Literal

import typer
from typer import Option

from pagemeter.cli.output import AsJson, print_json, print_table, printable
from pagemeter.cli.reports import AsCsv, MonthOption, print_report

Key = Annotated[str | None, Option(metavar="ID", help="Only those of this key.")]
Tag = Annotated[str | None, Option(help="Only those with this tag.")]
Limit = Annotated[int, Option(min=1, max=1000, help="How many to show.")]
Cursor = Annotated[str | None, Option(metavar="ID", help="Only those older than this one.")]

_COLUMNS: Final = ("id", "created_at", "state", "page_count", "credits", "key_id", "tag", "reason")


def statement(month: MonthOption = None, as_csv: AsCsv = False, as_json: AsJson = False) -> None:
    """Show a month's statement for the account behind PAGEMETER_API_KEY."""
    from pagemeter.export.statements import statement_rows

    print_report(_get("/statement", month=month), statement_rows, as_csv, as_json)


def charges(
    state: Literal["open", "settled", "refunded"] | None = None,
    key: Key = None,
    tag: Tag = None,
    limit: Limit = 100,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    """List the charges of the account behind PAGEMETER_API_KEY, newest first."""
    _print_list("charges", as_json, state=state, key=key, tag=tag, limit=limit, cursor=cursor)


def jobs(
    state: Literal["queued", "running", "settled", "refunded"] | None = None,
    key: Key = None,
    tag: Tag = None,
    limit: Limit = 100,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs of the account behind PAGEMETER_API_KEY, newest first."""
    _print_list("jobs", as_json, state=state, key=key, tag=tag, limit=limit, cursor=cursor)


def _print_list(noun: str, as_json: bool, **query: object) -> None:
    page = _get(f"/{noun}", **query)
    if as_json:
        print_json(page[noun])
    else:
        print_table({column: item[column] for column in _COLUMNS} for item in page[noun])
    if page["next"]:
        typer.echo(printable(f"For older ones, add --cursor {page['next']}"), err=True)


def _get(path: str, **query: object) -> Any:
    import asyncio

    from pagemeter.cli.client.api import connect
    from pagemeter.cli.client.commands import given, say_waiting

    async def main() -> Any:
        async with connect(say_waiting) as api:
            return (await api.call("GET", path, params=given(**query))).json()

    return asyncio.run(main())
