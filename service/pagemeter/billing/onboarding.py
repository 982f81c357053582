"""Creates an account together with its opening grant and its first key."""

from pydantic import Field

from pagemeter.accounts import accounts, keys
from pagemeter.accounts.accounts import Account, AccountSettings, Name
from pagemeter.accounts.key_models import KeySettings
from pagemeter.billing import ledger
from pagemeter.credits import Amount
from pagemeter.db import Connection


class NewAccount(AccountSettings):
    name: Name
    credits: Amount = 0


class OpenedAccount(Account):
    api_key: str = Field(description="Shown only this once.", repr=False)


async def open_account(tx: Connection, new: NewAccount) -> OpenedAccount:
    account_id = await accounts.create(tx, new.name, new)
    if new.credits:
        await ledger.post(tx, account_id, ledger.Credit.model_construct(amount=new.credits))
    account = await accounts.get_by_id(tx, account_id)
    key = await keys.create(tx, account, KeySettings.model_construct(role="owner"))
    return OpenedAccount(**vars(account), api_key=key.api_key)
