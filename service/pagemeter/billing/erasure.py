"""Erases an account. The SQL function `erase_account` does the work, in one transaction.

It refunds the open charges, deletes the keys and everything stored, and clears all free text. The
account's row stays, as `erased:ID`, with its charges, ledger and model calls, so the books add up.
Postgres then refuses new keys, files and charges, so a request that is running leaves nothing.
"""

from sqlalchemy import func, select

from pagemeter.accounts import accounts
from pagemeter.db import Connection


async def erase(tx: Connection, name: str) -> None:
    account = await accounts.get(tx, name)
    await tx.execute(select(func.erase_account(account.id)))
