"""Accounts, keys, leases, charges and the ledger: the only code that writes money."""
