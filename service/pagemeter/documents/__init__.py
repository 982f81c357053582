"""Sniffing, counting, page selection and rendering."""
