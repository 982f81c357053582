"""`pagemeter ledger`, `statement`, `charges` and `jobs`, for the account of PAGEMETER_API_KEY."""

from typing import TYPE_CHECKING, Annotated, Any, Final, Literal

import typer
from typer import Option

from pagemeter.cli.client.calls import call, run_with_client, to_query
from pagemeter.cli.output import AsJson, Limit, mention_older, print_json, print_table
from pagemeter.cli.reports import AsCsv, MonthOption, print_report

if TYPE_CHECKING:
    from pagemeter.cli.client.api import ApiClient

Key = Annotated[str | None, Option(metavar="ID", help="Only those of this key.")]
Tag = Annotated[str | None, Option(help="Only those with this tag.")]
Cursor = Annotated[str | None, Option(metavar="ID", help="Only those older than this one.")]

_COLUMNS: Final = ("id", "created_at", "state", "page_count", "credits", "key_id", "tag", "reason")


def ledger(
    kind: Literal["grant", "charge", "refund", "adjustment", "expiry"] | None = None,
    since: Annotated[str | None, Option(metavar="TIME", help="Such as 2026-01-31, in UTC.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Before this.")] = None,
    key: Key = None,
    limit: Annotated[int | None, Option(min=1, max=1000, help="Only the newest.")] = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
) -> None:
    """Show the ledger of the account behind PAGEMETER_API_KEY, newest first."""
    query = to_query(kind=kind, since=since, until=until, key=key, limit=limit)
    if as_csv:
        export = call("GET", "/ledger", params=query, headers={"Accept": "text/csv"})
        typer.echo(export.content, nl=False)
        return

    async def read_entries(api: "ApiClient") -> list[dict[str, Any]]:
        entries, cursor = [], None
        while True:
            params = {"limit": 1000} | query | to_query(cursor=cursor)
            page = (await api.call("GET", "/ledger", params=params)).json()
            entries += page["entries"]
            if limit or not (cursor := page["next"]):
                return entries

    (print_json if as_json else print_table)(run_with_client(read_entries))


def statement(month: MonthOption = None, as_csv: AsCsv = False, as_json: AsJson = False) -> None:
    """Show a month's statement for the account behind PAGEMETER_API_KEY."""
    from pagemeter.export.statements import statement_rows

    report = call("GET", "/statement", params=to_query(month=month)).json()
    print_report(report, statement_rows, as_csv, as_json)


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
    page = call("GET", f"/{noun}", params=to_query(**query)).json()
    if as_json:
        print_json(page[noun])
    else:
        print_table({column: item[column] for column in _COLUMNS} for item in page[noun])
    mention_older(page["next"])
