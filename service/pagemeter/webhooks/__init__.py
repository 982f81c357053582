"""Delivers an account's events to its URL."""
