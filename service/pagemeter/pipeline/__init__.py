"""The steps that every request and every job goes through."""
