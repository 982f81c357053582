"""The built-in fields of invoices and receipts: a tagger proposes, and arithmetic chooses."""

from pagemeter.extraction.invoices.entries import extract_invoices

__all__ = ["extract_invoices"]
