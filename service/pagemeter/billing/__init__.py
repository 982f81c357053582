"""Charges, the ledger and their audit: the only code that writes money."""
