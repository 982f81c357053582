from importlib.metadata import version

import pytest

from pagemeter.cli.flags import name_flags
from tests.support.servers import pagemeter


def test_version():
    done = pagemeter("--version")
    assert (done.returncode, done.stdout) == (0, f"pagemeter {version('pagemeter')}\n")


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["account", "create", "Acme Corp"], "NAME: use up to 100 letters"),
        (["account", "set", "acme", "--price", "1,000"], "--price: write credits"),
        (["key", "create", "acme", "--name", "a\nb"], "--name: write 1 to 200 characters"),
        (["credit", "acme", "-5"], "A grant adds credits. To take some away, add --adjust."),
    ],
)
def test_an_error_names_the_flag_or_argument(arguments, start, tmp_path):
    done = pagemeter(*arguments, data_dir=tmp_path)
    assert done.stderr.startswith(f"Error: {start}")


@pytest.mark.parametrize(
    ("message", "rewritten"),
    [
        ("expires_at: that time has passed", "--expires-at: that time has passed"),
        ("include.0: no", "--include: no"),
        ("Ask for one with `include=pdf`.", "Ask for one with --include pdf."),
        ("Run `pagemeter migrate`.", "Run `pagemeter migrate`."),
    ],
)
def test_fields_become_flags(message, rewritten):
    assert name_flags(message) == rewritten
