"""Top-ups that are paid through Stripe Checkout.

A webhook only says which payment has changed. `service` then reads that payment's whole state
through `gateway`, and `reconcile` makes the ledger agree with it. So the order and the number of
events make no difference, and a payment whose events were lost is simply read without them.
"""
