"""Invoices and receipts for the tagger. They are laid out as words and boxes, and never printed."""
