"""Accounts, their API keys, and the leases that limit their requests in flight."""
