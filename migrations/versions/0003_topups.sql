-- A purchase of credits through Stripe Checkout. Amounts of money are in minor units.
CREATE TABLE topups (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    account_id bigint NOT NULL REFERENCES accounts,
    millicredits bigint NOT NULL CHECK (millicredits > 0),
    amount bigint NOT NULL CHECK (amount > 0),
    currency text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    session_id text UNIQUE,

    -- The payment, as it was last read from Stripe.
    state text NOT NULL DEFAULT 'open'
        CHECK (state IN ('open', 'processing', 'paid', 'failed', 'expired', 'uncredited')),
    payment_intent text UNIQUE,
    refunded_amount bigint NOT NULL DEFAULT 0 CHECK (refunded_amount >= 0),
    disputed_amount bigint NOT NULL DEFAULT 0 CHECK (disputed_amount >= 0),
    -- Reads are numbered as they start, so that a slow one cannot replace a later one.
    syncs_started bigint NOT NULL DEFAULT 0,
    sync_applied bigint NOT NULL DEFAULT 0,

    -- The credits of money that went back were taken from the balance, written off, or are owed.
    taken_millicredits bigint NOT NULL DEFAULT 0 CHECK (taken_millicredits >= 0),
    waived_millicredits bigint NOT NULL DEFAULT 0 CHECK (waived_millicredits >= 0),
    shortfall_millicredits bigint NOT NULL DEFAULT 0 CHECK (shortfall_millicredits >= 0),
    CONSTRAINT reversal_is_accounted_for CHECK (
        taken_millicredits + waived_millicredits + shortfall_millicredits
        = CASE WHEN state <> 'paid' THEN 0
               ELSE div(millicredits::numeric * least(refunded_amount + disputed_amount, amount), amount)
          END),
    CONSTRAINT paid_has_a_payment
        CHECK (state <> 'paid' OR (session_id IS NOT NULL AND payment_intent IS NOT NULL))
);
CREATE INDEX ON topups (account_id, created_at, id);
CREATE INDEX ON topups (created_at, id);
CREATE INDEX ON topups (account_id) WHERE shortfall_millicredits > 0;

CREATE TRIGGER forbid_change_of_terms
    BEFORE UPDATE OF id, account_id, millicredits, amount, currency, created_at ON topups
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('a top-up keeps its terms');
CREATE TRIGGER forbid_change_of_payment BEFORE UPDATE ON topups
    FOR EACH ROW WHEN (OLD.state = 'paid' AND (NEW.state, NEW.session_id, NEW.payment_intent)
                       IS DISTINCT FROM (OLD.state, OLD.session_id, OLD.payment_intent))
    EXECUTE FUNCTION forbid('a paid top-up keeps its payment');

-- The ledger entries that a top-up made: one grant, then any adjustments.
CREATE TABLE topup_entries (
    account_id bigint NOT NULL,
    entry_id bigint NOT NULL,
    topup_id uuid NOT NULL REFERENCES topups,
    PRIMARY KEY (account_id, entry_id),
    FOREIGN KEY (account_id, entry_id) REFERENCES ledger_entries
);
CREATE INDEX ON topup_entries (topup_id);
CREATE TRIGGER forbid_change BEFORE UPDATE OR DELETE OR TRUNCATE ON topup_entries
    FOR EACH STATEMENT EXECUTE FUNCTION forbid('the ledger is append-only');

CREATE FUNCTION check_topup_entries() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    topup topups;
BEGIN
    SELECT * INTO topup FROM topups WHERE id = (to_jsonb(NEW) ->> TG_ARGV[0])::uuid FOR NO KEY UPDATE;
    IF FOUND AND (
        SELECT coalesce(array_agg(e.amount_millicredits) FILTER (WHERE e.kind = 'grant'), '{}')
                   <> CASE topup.state WHEN 'paid' THEN ARRAY[topup.millicredits] ELSE '{}' END
            OR coalesce(sum(e.amount_millicredits) FILTER (WHERE e.kind <> 'grant'), 0)
                   <> -topup.taken_millicredits
            OR bool_or(e.account_id <> topup.account_id)
        FROM topup_entries t JOIN ledger_entries e ON (e.account_id, e.id) = (t.account_id, t.entry_id)
        WHERE t.topup_id = topup.id
    ) THEN
        RAISE integrity_constraint_violation USING MESSAGE =
            'a paid top-up has one grant of its credits, and adjustments for what was taken back';
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER check_topup_entries AFTER INSERT OR UPDATE OF state, taken_millicredits ON topups
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_topup_entries('id');
CREATE CONSTRAINT TRIGGER check_topup_entries AFTER INSERT ON topup_entries
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_topup_entries('topup_id');
