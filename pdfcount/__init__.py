"""Counts the pages of a PDF, and refuses any file whose page count is ambiguous.

Clause numbers in this package are those of ISO 32000-2.
"""

from pdfcount._geometry import Page
from pdfcount._pages import count_pages, encode_password, read_pages
from pdfcount._refusal import Reason, Refusal

__all__ = ["Page", "Reason", "Refusal", "count_pages", "encode_password", "read_pages"]
