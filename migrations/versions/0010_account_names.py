"""Account names are compared and sorted without regard to case."""

from pathlib import Path

from alembic import op
from sqlalchemy import text

from pagemeter.db.migrate import run_script

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    run_script(Path(__file__).with_suffix(".sql"))
    connection = op.get_bind()
    names = connection.scalars(text("SELECT name FROM accounts")).all()
    fold = text("""
        UPDATE accounts a SET folded_name = n.folded
        FROM unnest(CAST(:names AS text[]), CAST(:folded AS text[])) AS n (name, folded)
        WHERE a.name = n.name
    """)
    connection.execute(fold, {"names": names, "folded": [name.casefold() for name in names]})
