"""Statements as tables, for CSV and the terminal. These functions take the models' JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from pagemeter.export.spreadsheet import csv_lines, text_cell

Json = Mapping[str, Any]

_SPENDING: Final = ("charges", "pages", "charged", "refunded", "credited_back", "credits")
_STATEMENT_COLUMNS: Final = ("section", "name", "key_name", *_SPENDING)
_USERS_TEXT: Final = ("account", "name", "key_name")


def statement_rows(statement: Json) -> list[Json]:
    rows = [
        {"section": "opening_balance", "credits": statement["opening_balance"]},
        *({"section": "kind", "name": k, "credits": v} for k, v in statement["totals"].items()),
        {"section": "closing_balance", "credits": statement["closing_balance"]},
        *({"section": "key", "name": key["key_id"], **key} for key in statement["by_key"]),
        *({"section": "tag", "name": tag["tag"], **tag} for tag in statement["by_tag"]),
        *({"section": "item", "name": _item_name(item), **item} for item in statement["by_item"]),
    ]
    return [{column: row.get(column) for column in _STATEMENT_COLUMNS} for row in rows]


def _item_name(total: Json) -> str:
    return ":".join(filter(None, (total["item"], total["model"])))


def usage_rows(usage: Json) -> list[Json]:
    return [
        {column: summary[column] for column in ("account", "opening_balance")}
        | summary["totals"]
        | {column: summary[column] for column in ("closing_balance", *_SPENDING, "cost_usd")}
        for summary in usage["accounts"]
    ]


def as_csv(rows: Sequence[Json]) -> str:
    cells = [[text_cell(v) if k in _USERS_TEXT else v for k, v in row.items()] for row in rows]
    return csv_lines([*rows[:1], *cells])
