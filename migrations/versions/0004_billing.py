"""The window for retries, the collection of shortfalls, and Stripe's test mode."""

from pathlib import Path

from pagemeter.db.migrate import run_script

revision = "0004"
down_revision = "0003"

PARTS = ("retries", "stripe_modes", "shortfalls")


def upgrade() -> None:
    for part in PARTS:
        run_script(Path(__file__).with_name(f"0004_{part}.sql"))
