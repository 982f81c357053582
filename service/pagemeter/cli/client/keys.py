"""`pagemeter keys`, for the account of PAGEMETER_API_KEY."""

import os
import re
from typing import Annotated, Any, Final

import typer
from typer import Argument, Option

from pagemeter.cli.client.calls import call, to_query
from pagemeter.cli.key_options import (
    Budget,
    BudgetPeriod,
    ExpiresAt,
    Name,
    Role,
    given_settings,
    print_keys,
    print_new_key,
)
from pagemeter.cli.output import AsJson, command_group, print_record

# The caller's own secret is ended only once the new one has arrived. If that is lost, there is this
# long to try again.
HANDOVER_SECONDS: Final = 3600

app = command_group("Manage your own account's keys, with an owner key in PAGEMETER_API_KEY.")


def _to_id(id_or_key: str) -> str:
    """A whole key is cut to its id, since a URL may be logged."""
    if not (found := re.fullmatch(r"(pm_[0-9a-f]{10})(_[0-9a-f]+)?", id_or_key)):
        raise typer.BadParameter("give a key's first 13 characters, such as pm_3f2b8c1e7a")
    return found[1]


KeyId = Annotated[str, Argument(callback=_to_id, help="The key's id, or the key itself.")]
Force = Annotated[bool, Option("--force", help="Go ahead even if no owner key is left.")]


@app.command()
def create(
    name: Name = None,
    role: Role = "restricted",
    expires_at: ExpiresAt = None,
    budget: Budget = None,
    budget_period: BudgetPeriod = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    settings = given_settings(
        name=name, role=role, expires_at=expires_at, budget=budget, budget_period=budget_period
    )
    print_new_key(call("POST", "/keys", json=settings, can_repeat=False).json(), as_json)


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the account's keys, oldest first."""
    keys: list[dict[str, Any]] = []
    cursor = None
    while True:
        page = call("GET", "/keys", params=to_query(cursor=cursor)).json()
        keys += page["keys"]
        if not (cursor := page["next"]):
            return print_keys(keys, as_json)


@app.command()
def show(key: KeyId, as_json: AsJson = False) -> None:
    """Show a key's settings and what it has spent. Any key may see itself."""
    print_record(call("GET", f"/keys/{key}").json(), as_json)


@app.command("set")
def change(
    key: KeyId,
    name: Name = None,
    role: Role = None,
    expires_at: ExpiresAt = None,
    budget: Budget = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Change the settings that are given, and keep the others."""
    changes = given_settings(name=name, role=role, expires_at=expires_at, budget=budget)
    changed = call("PATCH", f"/keys/{key}", params={"force": force}, json=changes)
    print_record(changed.json(), as_json)


@app.command()
def rotate(
    key: KeyId,
    grace_seconds: Annotated[int, Option(help="How long the old secret goes on working.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Give a key a new secret and print it, this once."""
    is_own = os.environ.get("PAGEMETER_API_KEY", "").strip().startswith(key)
    handover = _start_handover(key) if is_own and not grace_seconds else None
    print_new_key(handover or _rotate(key, grace_seconds), as_json)
    if handover:
        new = {"Authorization": f"Bearer {handover['api_key']}"}
        call("DELETE", f"/keys/{key}/old-secrets", headers=new)


def _rotate(key: str, grace_seconds: int) -> Any:
    grace = {"grace_seconds": grace_seconds}
    return call("POST", f"/keys/{key}/rotate", json=grace, can_repeat=False).json()


def _start_handover(key: str) -> Any:
    from pagemeter.cli.client.api import ApiError

    try:
        return _rotate(key, HANDOVER_SECONDS)
    except ApiError:  # The key has as many old secrets as it may.
        return None


@app.command()
def revoke(key: KeyId, force: Force = False) -> None:
    """Stop a key from working. Any key may revoke itself."""
    call("DELETE", f"/keys/{key}", params={"force": force})
    typer.echo(f"Revoked {key}.")
