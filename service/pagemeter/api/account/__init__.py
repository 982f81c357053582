"""An account's own money: its balance, ledger, statements and top-ups."""
