-- The same function as before, with plain names for its parameters.
DROP FUNCTION refund_charge;
CREATE FUNCTION refund_charge(charge uuid, reason text, detail text, wasted_pages integer)
RETURNS SETOF charges LANGUAGE plpgsql AS $$
BEGIN
    UPDATE charges SET state = 'refunded', reason = refund_charge.reason, detail = refund_charge.detail,
                       wasted_pages = refund_charge.wasted_pages, expires_at = NULL, closed_at = now()
        WHERE id = charge AND closed_at IS NULL;
    IF FOUND THEN
        DELETE FROM idempotency_keys WHERE charge_id = charge;
    END IF;
    DELETE FROM leases WHERE id = charge;
    RETURN QUERY SELECT * FROM charges WHERE id = charge;
END $$;
