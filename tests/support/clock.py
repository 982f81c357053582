"""Lets time pass for one account, by moving its stored times into the past."""

from tests.support.postgres import sql

_ACCOUNT = "(SELECT id FROM accounts WHERE name = $1)"


def expire_next(dsn, name):
    """Reach the next time at which any of its grants expires."""
    statement = f"""UPDATE grants SET expires_at = now() WHERE account_id = {_ACCOUNT}
        AND expires_at = (SELECT min(expires_at) FROM grants
                          WHERE account_id = {_ACCOUNT} AND expires_at > now())"""
    sql(dsn, statement, name, unguarded=True)


def skip_backoff(dsn, job_id):
    """Reach the next attempt of the job's batches that have failed."""
    statement = """UPDATE pgqueuer SET execute_after = now()
        WHERE execute_after > now() AND position($1 IN payload) > 0"""
    sql(dsn, statement, job_id.encode())


def pass_months(dsn, name, months):
    """Reach a later month, as far as its allowance is concerned."""
    statement = f"""WITH due AS (UPDATE accounts SET next_allowance_at = now() WHERE name = $1)
        UPDATE grants SET expires_at = least(expires_at, now()),
            allowance_month = allowance_month - make_interval(months => $2)
        WHERE account_id = {_ACCOUNT} AND allowance_month IS NOT NULL"""
    sql(dsn, statement, name, months, unguarded=True)


def pass_minutes(dsn, charge_id, minutes):
    """Reach a later time, as far as a retry of the settled charge is concerned."""
    statement = """WITH charge AS (
            UPDATE charges SET closed_at = closed_at - make_interval(mins => $2) WHERE id = $1)
        UPDATE results SET last_sent_at = last_sent_at - make_interval(mins => $2)
        WHERE charge_id = $1"""
    sql(dsn, statement, charge_id, minutes, unguarded=True)
