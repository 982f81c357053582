"""Document trees, charge lines, model calls, retries, shortfalls, Stripe's test mode, passwords."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final
from uuid import UUID

from alembic import op
from alembic.util import load_python_file
from sqlalchemy import Row, text

from pagemeter.db.migrate import run_script, run_sql

revision = "0004"
down_revision = "0003"

# Alembic would take a module beside this one for a revision.
_to_tree = load_python_file(Path(__file__).parents[1] / "frozen", "json_to_tree.py")

# Rows are converted in groups of about this size, or singly if they are larger.
GROUP_BYTES: Final = 4 * 1024 * 1024

_RESULTS: Final = """
    SELECT charge_id, 0 AS position, body FROM results WHERE charge_id > :id AND body IS NOT NULL
"""
_BATCHES: Final = """
    SELECT charge_id, position, pages AS body, numbers FROM job_batches
    WHERE (charge_id, position) > (:id, :position) AND pages IS NOT NULL
"""
_ADD_PAGE: Final = text("INSERT INTO result_pages VALUES (:id, :number, :body)")
_SET_ROOT: Final = text("UPDATE results SET body = :root, page_bytes = :size WHERE charge_id = :id")
_MARK_READ: Final = text("""
    UPDATE job_batches SET is_read = true, overlays = :overlays
    WHERE charge_id = :id AND position = :position
""")


def upgrade() -> None:
    _run("renames", "retries", "stripe_modes", "shortfalls", "page_tables", "passwords")
    # A change of `body` would otherwise delete the job's file name.
    run_sql("ALTER TABLE results DISABLE TRIGGER USER")
    _convert_results()
    run_sql("ALTER TABLE results ENABLE TRIGGER USER")
    _convert_batches()
    _run("page_rules", "lines", "account_prices", "model_calls", "workers", "roles", "file_names")


def _run(*parts: str) -> None:
    for part in parts:
        run_script(Path(__file__).with_name(f"0004_{part}.sql"))


def _convert_results() -> None:
    for rows in _in_groups(_RESULTS):
        roots, pages = [], []
        for row in rows:
            root, bodies = _to_tree.convert_result(row.body)
            size = sum(map(len, bodies.values()))
            roots.append({"id": row.charge_id, "root": root, "size": size})
            pages += _page_rows(row.charge_id, bodies)
        op.get_bind().execute(_SET_ROOT, roots)
        if pages:
            op.get_bind().execute(_ADD_PAGE, pages)


def _convert_batches() -> None:
    for row in (row for rows in _in_groups(_BATCHES) for row in rows):
        bodies, overlays = _to_tree.convert_batch(row.body, row.numbers)
        batch = {"id": row.charge_id, "position": row.position}
        op.get_bind().execute(_MARK_READ, batch | {"overlays": overlays})
        if bodies:
            op.get_bind().execute(_ADD_PAGE, _page_rows(row.charge_id, bodies))


def _page_rows(charge_id: UUID, bodies: dict[int, bytes]) -> list[dict[str, object]]:
    return [{"id": charge_id, "number": number, "body": body} for number, body in bodies.items()]


def _in_groups(source: str) -> Iterator[Sequence[Row[Any]]]:
    query = text(f"""
        SELECT * FROM (
            SELECT *, sum(length(body)) OVER (ORDER BY charge_id, position) - length(body) AS start
            FROM ({source} ORDER BY charge_id, position LIMIT 500) AS following) AS measured
        WHERE start < {GROUP_BYTES} ORDER BY charge_id, position
    """)
    after = {"id": UUID(int=0), "position": 0}
    while rows := op.get_bind().execute(query, after).all():
        yield rows
        after = {"id": rows[-1].charge_id, "position": rows[-1].position}
