"""Checks balances, grants, keys, charges and the ledger from the rows, trusting no trigger."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Final

from sqlalchemy import text

from pagemeter.db import Connection

# For each check. One wrong entry can make every later balance wrong too.
FAULTS_SHOWN_MAX: Final = 20

# Each charge, with what its lines make it cost at most and in the end.
_PRICED_CHARGES: Final = """
    SELECT *, coalesce(reason, CASE unread_pages WHEN '{}' THEN 'unused_pages'
                                                 ELSE 'unread_pages' END) AS refund_reason
    FROM charges JOIN (
        SELECT charge_id AS id, sum(quoted_pages * unit_price_millicredits) AS quoted,
               sum(used_pages * unit_price_millicredits) AS paid,
               bool_or(used_pages < quoted_pages) AS has_unused_pages
        FROM charge_lines GROUP BY 1) AS lines USING (id)
"""

# Each query returns a message for each fault that it finds.
_CHECKS: Final = (
    """SELECT format('account %s: its balance is %s millicredits, but its entries add up to %s',
                     a.name, a.balance_millicredits, coalesce(e.total, 0))
       FROM accounts a
       LEFT JOIN (SELECT account_id, sum(amount_millicredits) AS total
                  FROM ledger_entries GROUP BY 1) e ON e.account_id = a.id
       WHERE a.balance_millicredits <> coalesce(e.total, 0)""",
    """SELECT format('entry %s: it leaves %s millicredits, but %s and %s make %s', id,
                     balance_after_millicredits, before, amount_millicredits,
                     before + amount_millicredits)
       FROM (SELECT *, lag(balance_after_millicredits, 1, 0)
                       OVER (PARTITION BY account_id ORDER BY id) AS before
             FROM ledger_entries) e
       WHERE balance_after_millicredits <> before + amount_millicredits""",
    """SELECT format('entry %s: it leaves a negative balance', id)
       FROM ledger_entries WHERE balance_after_millicredits < 0""",
    """SELECT format('charge %s: it is %s, with %s charge entries and %s refund entries',
                     c.id, c.state, coalesce(debits, 0), coalesce(refunds, 0))
       FROM priced_charges c
       LEFT JOIN (SELECT charge_id, count(*) FILTER (WHERE kind = 'charge') AS debits,
                         count(*) FILTER (WHERE kind = 'refund') AS refunds
                  FROM ledger_entries GROUP BY 1) e ON e.charge_id = c.id
       WHERE (debits, refunds) IS DISTINCT FROM
           (1, (c.state <> 'open' AND c.has_unused_pages)::int)""",
    """SELECT format('charge %s: its price is %s millicredits, but its lines add up to %s',
                     id, price_millicredits, quoted)
       FROM priced_charges WHERE price_millicredits <> quoted""",
    """SELECT format('charge %s: its %s line used %s pages, but it settled with %s pages read',
                     charge_id, l.item, l.used_pages, ocr.used_pages)
       FROM added_lines l JOIN charge_lines ocr USING (charge_id)
       WHERE ocr.item = 'ocr' AND l.used_pages > ocr.used_pages""",
    """SELECT format('charge %s: its %s counts against another account', charge_id, part)
       FROM (SELECT charge_id, account_id, item || ' line' AS part FROM added_lines
             UNION SELECT charge_id, account_id, 'model call' FROM model_calls) p
       LEFT JOIN charges c ON c.id = charge_id WHERE p.account_id IS DISTINCT FROM c.account_id""",
    """SELECT format('entry %s: it is a %s, and no charge has its account and amount', e.id, e.kind)
       FROM ledger_entries e LEFT JOIN priced_charges c ON c.id = e.charge_id
       WHERE e.kind IN ('charge', 'refund')
           AND (e.account_id, e.amount_millicredits) IS DISTINCT FROM
               (c.account_id, CASE e.kind WHEN 'charge' THEN -quoted ELSE quoted - paid END)""",
    """SELECT format('entry %s: it is a refund for %s, but its charge is %s',
                     e.id, e.reason, c.state)
       FROM ledger_entries e JOIN priced_charges c ON c.id = e.charge_id
       WHERE e.kind = 'refund' AND e.reason IS DISTINCT FROM refund_reason""",
    """SELECT format('account %s: its balance is %s millicredits, but its grants hold %s',
                     a.name, a.balance_millicredits, coalesce(g.total, 0))
       FROM accounts a
       LEFT JOIN (SELECT account_id, sum(remaining_millicredits) AS total
                  FROM grants GROUP BY 1) g ON g.account_id = a.id
       WHERE a.balance_millicredits <> coalesce(g.total, 0)""",
    """SELECT format('grant %s: it holds %s millicredits, but its allocations add up to %s',
                     id, remaining_millicredits, coalesce(total, 0))
       FROM grants FULL JOIN (SELECT grant_id AS id, sum(amount_millicredits) AS total
                              FROM allocations GROUP BY 1) a USING (id)
       WHERE remaining_millicredits IS DISTINCT FROM total""",
    """SELECT format('entry %s: it moves %s millicredits, but its allocations add up to %s',
                     id, amount_millicredits, coalesce(total, 0))
       FROM ledger_entries FULL JOIN (SELECT entry_id AS id, sum(amount_millicredits) AS total
                                      FROM allocations GROUP BY 1) a USING (id)
       WHERE amount_millicredits IS DISTINCT FROM coalesce(total, 0)""",
    """SELECT format('entry %s: %s', e.id, fault)
       FROM allocations a JOIN ledger_entries e ON e.id = a.entry_id
       JOIN grants g ON g.id = a.grant_id LEFT JOIN charges c ON c.id = e.charge_id,
           LATERAL (SELECT CASE
               WHEN g.account_id <> e.account_id THEN 'it uses a grant of another account'
               WHEN e.kind = 'charge' AND g.expires_at <= c.created_at
                   THEN 'it spends expired credits'
               WHEN e.kind = 'expiry' AND (g.expires_at <= e.created_at) IS NOT TRUE
                   THEN 'it expires credits early' END) AS found (fault)
       WHERE fault IS NOT NULL""",
    """SELECT format('charge %s: it returned more to grant %s than it took',
                     e.charge_id, a.grant_id)
       FROM allocations a JOIN ledger_entries e ON e.id = a.entry_id
       WHERE e.kind IN ('charge', 'refund')
       GROUP BY e.charge_id, a.grant_id HAVING sum(a.amount_millicredits) > 0""",
    """SELECT format('account %s: it has %s allowances for %s',
                     account_id, count(*), allowance_month)
       FROM grants WHERE allowance_month IS NOT NULL
       GROUP BY account_id, allowance_month HAVING count(*) > 1""",
    """SELECT format('key %s: it has spent %s millicredits, but its charges add up to %s',
                     k.id, k.spent_millicredits, coalesce(sum(paid), 0))
       FROM api_keys k
       LEFT JOIN (SELECT key_id, account_id, created_at,
                         CASE state WHEN 'open' THEN quoted ELSE paid END AS paid
                  FROM priced_charges) c
           ON (c.key_id, c.account_id) = (k.id, k.account_id) AND c.created_at >= k.spent_since
       GROUP BY k.id HAVING k.spent_millicredits <> coalesce(sum(paid), 0)""",
    """SELECT format('key %s: its keys have spent %s millicredits, but their charges add up to %s',
                     m.id, m.delegated_millicredits, coalesce(sum(paid), 0))
       FROM api_keys m
       LEFT JOIN (SELECT unnest(k.makers) AS maker, c.created_at,
                         CASE state WHEN 'open' THEN quoted ELSE paid END AS paid
                  FROM priced_charges c JOIN api_keys k ON k.id = c.key_id) c
           ON c.maker = m.id AND c.created_at >= m.spent_since
       GROUP BY m.id HAVING m.delegated_millicredits <> coalesce(sum(paid), 0)""",
    """SELECT format('charge %s: it is %s, but has a result', c.id, c.state)
       FROM charges c JOIN results r ON r.charge_id = c.id WHERE c.state <> 'settled'""",
    """SELECT format('charge %s: it is paid for, but its result is missing', id)
       FROM charges WHERE kept_until > clock_timestamp()
           AND NOT EXISTS (SELECT FROM results WHERE charge_id = id)
           AND account_id IN (SELECT id FROM accounts WHERE erased_at IS NULL)""",
    """SELECT format('charge %s: its result expires at %s, but is owed until %s',
                     c.id, r.expires_at, c.kept_until)
       FROM charges c JOIN results r ON r.charge_id = c.id
       WHERE c.kept_until > greatest(r.expires_at, clock_timestamp())""",
    """SELECT format('charge %s: it has no result or open job, but its pages are kept', charge_id)
       FROM (SELECT charge_id FROM result_pages EXCEPT SELECT charge_id FROM jobs
             EXCEPT SELECT charge_id FROM results WHERE body IS NOT NULL) AS stray""",
    """SELECT format('charge %s: its result is gone, but its PDF is kept', a.charge_id)
       FROM artifacts a LEFT JOIN results r USING (charge_id) WHERE r.body IS NULL""",
    """SELECT format('charge %s: its PDF counts against another account', c.id)
       FROM artifacts a JOIN charges c ON c.id = a.charge_id WHERE a.account_id <> c.account_id""",
    """SELECT format('account %s: its recorded storage is off by %s bytes',
                     account_id, sum(size_bytes))
       FROM (TABLE storage_usage UNION ALL SELECT account_id, -size_bytes FROM stored_objects) s
       GROUP BY account_id HAVING sum(size_bytes) <> 0""",
    """SELECT format('account %s: its usage on %s is not that of its charges', account_id, day)
       FROM (SELECT account_id, (at AT TIME ZONE 'UTC')::date AS day, cause AS reason,
                    count(*) AS n, sum(pages) AS paged, sum(amount) AS priced
             FROM priced_charges,
                 LATERAL (VALUES (true, created_at, '', page_count, quoted),
                                 (state <> 'open' AND has_unused_pages, closed_at, refund_reason,
                                  CASE state WHEN 'refunded' THEN page_count
                                             ELSE cardinality(unread_pages) END, quoted - paid))
                 AS moved (is_due, at, cause, pages, amount)
             WHERE is_due GROUP BY 1, 2, 3) c
       FULL JOIN daily_usage u USING (account_id, day, reason)
       WHERE (n, paged, priced) IS DISTINCT FROM (u.count, pages, millicredits)""",
    """SELECT format('charge %s: it is %s and paid %s millicredits, but was credited back %s',
                     c.id, c.state, paid, sum(e.amount_millicredits))
       FROM ledger_entries e JOIN priced_charges c ON c.id = e.charge_id
       WHERE e.kind = 'adjustment' GROUP BY c.id, c.state, paid
       HAVING c.state <> 'settled' OR sum(e.amount_millicredits) <> paid
           OR bool_or(e.account_id <> c.account_id)""",
    """SELECT DISTINCT format('account %s: it is erased, but has %s', a.id, remains)
       FROM accounts a JOIN (
           SELECT id, 'a name or settings' FROM accounts WHERE name <> 'erased:' || id
               OR NOT suspended OR coalesce(webhook_url, suspension_reason) IS NOT NULL
           UNION ALL SELECT account_id, 'keys' FROM api_keys
           UNION ALL SELECT account_id, 'files' FROM files
           UNION ALL SELECT account_id, 'idempotency keys' FROM idempotency_keys
           UNION ALL SELECT account_id, 'results' FROM results JOIN charges ON id = charge_id
           UNION ALL SELECT account_id, 'open charges' FROM charges WHERE state = 'open'
           UNION ALL SELECT account_id, 'text in its charges' FROM charges
               WHERE coalesce(tag, detail) IS NOT NULL
           UNION ALL SELECT account_id, 'text in its ledger' FROM ledger_entries
               WHERE kind <> 'refund' AND coalesce(reason, reference) IS NOT NULL
       ) AS kept (id, remains) USING (id)
       WHERE a.erased_at IS NOT NULL""",
    """SELECT format('top-up %s: it is %s, but its entries are not one grant if paid, less the %s '
                     'millicredits taken back', t.id, t.state, t.taken_millicredits)
       FROM topups t
       LEFT JOIN (SELECT topup_id, e.account_id, count(*) FILTER (WHERE kind = 'grant') AS grants,
                         sum(amount_millicredits) AS total
                  FROM topup_entries l
                  JOIN ledger_entries e ON (e.account_id, e.id) = (l.account_id, l.entry_id)
                  GROUP BY 1, 2) e ON e.topup_id = t.id
       WHERE CASE t.state WHEN 'paid' THEN (e.account_id, grants, total)
                 IS DISTINCT FROM (t.account_id, 1, t.millicredits - t.taken_millicredits)
             ELSE e.topup_id IS NOT NULL END""",
    """SELECT format('top-up %s: what was taken back, waived and is owed does not match its '
                     'refunds and disputes', id)
       FROM topups
       WHERE taken_millicredits + waived_millicredits + shortfall_millicredits
           <> (state = 'paid')::int * div(
               millicredits::numeric * least(refunded_amount + disputed_amount, amount), amount)""",
    """SELECT format('top-up %s: it has a shortfall, but grant %s could pay it', t.id, g.id)
       FROM topups t, collectible_grants(t) g WHERE t.shortfall_millicredits > 0""",
    """SELECT format('top-up %s: its test credits have expired, but grant %s has no expiry',
                     t.id, g.id)
       FROM topups t JOIN topup_entries l ON l.topup_id = t.id JOIN grants g ON g.id = l.entry_id
       WHERE t.credits_expired_at IS NOT NULL AND g.expires_at IS NULL""",
    """SELECT format('charge %s: it is %s, but its document is kept', id, state)
       FROM charges JOIN jobs ON charge_id = id WHERE state <> 'open'""",
    """SELECT format('charge %s: it is still open, and its lease ended at %s', id, expires_at)
       FROM charges WHERE state = 'open' AND expires_at + :grace < now()""",
)


@dataclass(frozen=True)
class Report:
    checked: dict[str, int]
    faults: list[str]


async def audit(snapshot: Connection, grace: timedelta) -> Report:
    """`snapshot` is a REPEATABLE READ transaction. `grace` is how late a refund may be."""
    faults: list[str] = []
    for check in _CHECKS:
        query = text(f"""
            WITH priced_charges AS NOT MATERIALIZED ({_PRICED_CHARGES})
            SELECT *, count(*) OVER () FROM ({check}) AS fault LIMIT {FAULTS_SHOWN_MAX}
        """)
        rows = (await snapshot.execute(query, {"grace": grace})).all()
        faults += [message for message, _ in rows]
        if rows and rows[0][1] > len(rows):
            faults.append(f"and {rows[0][1] - len(rows):,} more of that kind")
    checked = {
        table.replace("_", " "): await snapshot.scalar(text(f"SELECT count(*) FROM {table}"))
        for table in ("accounts", "charges", "ledger_entries")
    }
    return Report(checked, faults)
