"""Sniffing, counting and page selection: all that is decided from the bytes alone."""

from pagemeter.documents.document import Document, Format

__all__ = ["Document", "Format"]
