"""The rows that a caller may see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table


@dataclass(frozen=True)
class Scope:
    account_id: int
    key_id: str | None = None
    """A restricted key, which sees only its own rows, and never the account's balance."""

    def covers(self, table: Table) -> ColumnElement[bool]:
        """For a table that has `account_id` and `key_id`."""
        of_account = table.c.account_id == self.account_id
        return of_account & (table.c.key_id == self.key_id) if self.key_id else of_account

    def visible_balance(self, millicredits: int) -> int | None:
        return None if self.key_id else millicredits
