"""The `pagemeter` command. Each command imports what it needs, so that --help is instant."""

import gc
import io
import sys
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from pagemeter.cli import accounts, estimate, keys, models, operations, support, topups, trace
from pagemeter.cli.client import history, ocr
from pagemeter.cli.client import keys as own_keys
from pagemeter.cli.flags import name_flags
from pagemeter.cli.output import command_group, printable, with_cause
from pagemeter.errors import Problem, SetupError

if TYPE_CHECKING:
    from pagemeter.providers import Provider

app = command_group("A self-hosted OCR API that bills only the pages that it reads.")
app.command()(ocr.ocr)
app.command()(history.ledger)
app.command()(history.statement)
app.command()(history.charges)
app.command()(history.jobs)
app.add_typer(own_keys.app, name="keys")
app.command()(estimate.estimate)
app.command()(trace.trace)
app.command()(operations.serve)
app.command()(operations.worker)
app.command()(models.models)
app.command()(operations.migrate)
app.command()(operations.audit)
app.command()(operations.backup)
app.command()(operations.restore)
app.add_typer(accounts.app, name="account")
app.command(context_settings={"ignore_unknown_options": True})(accounts.credit)  # for "-5"
app.add_typer(keys.app, name="key")
app.add_typer(support.app, name="charge")
app.command()(support.usage)
accounts.app.command()(support.statement)
app.add_typer(topups.app, name="topup")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"pagemeter {version('pagemeter')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(provider: "Provider | None" = None) -> None:
    """Run a command. A user's mistake is reported in one line, with no traceback.

    A `provider` replaces the one that the settings name, in `serve` and `worker`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A document's text may be in any script.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        sys.exit(app(prog_name="pagemeter", standalone_mode=False, obj=provider))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except Problem as error:
        _fail(name_flags(with_cause(error)), 1)
    except SetupError as error:
        _fail(str(error), 1)
    finally:
        gc.freeze()  # Collecting the modules at exit would add a fifth to a short command's time.


def _fail(message: str, status: int) -> NoReturn:
    prefix = "" if message.startswith("Usage:") else "Error: "  # A bare group gives its help.
    typer.echo(prefix + printable(message), err=True)
    sys.exit(status)
