"""The start-up message of `pagemeter serve`. It can hold a key, so it is not logged."""

import os
import shlex
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Final

import typer

from pagemeter.billing import onboarding
from pagemeter.billing.onboarding import NewAccount
from pagemeter.db import Database
from pagemeter.errors import Problem

DEMO: Final = NewAccount.model_validate({"name": "demo", "credits": "1000"})
SAMPLE: Final = Path("tests/fixtures/scan.pdf")


async def print_banner(database: Database, url: str) -> None:
    lines = [
        f"Pagemeter is ready at {url}",
        "Its console is at that address, and its API reference at /docs",
    ]
    if database.embedded:
        data_dir = database.embedded.home.parent
        lines.append(f"Its data is in {data_dir}")
        lines += await _first_start(database, url) or _later_start(data_dir)
    typer.echo("\n".join(["", *lines, ""]))


async def _first_start(database: Database, url: str) -> list[str] | None:
    with suppress(Problem):  # The account is there already.
        async with database.transaction() as tx:
            key = (await onboarding.open_account(tx, DEMO)).api_key
        curl = f"curl -H 'Authorization: Bearer {key}'"
        upload = f"--data-binary {shlex.quote(f'@{SAMPLE.absolute()}')} {url}/ocr"
        return [
            "\nThe account 'demo' has 1000 credits. Its key is shown only now:\n",
            f"    export PAGEMETER_API_KEY={key}",
            "\nTry it:\n",
            f"    {curl} {upload if SAMPLE.exists() else f'{url}/balance'}",
        ]
    return None


def _later_start(data_dir: Path) -> list[str]:
    place = f"PAGEMETER_DATA_DIR={shlex.quote(str(data_dir))} "
    program = Path(sysconfig.get_path("scripts"), "pagemeter")
    command = shlex.join([str(program), "key", "create", DEMO.name])
    return [
        "\nTo make a new key for the account 'demo':\n",
        f"    {place if os.environ.get('PAGEMETER_DATA_DIR') else ''}{command}",
    ]
