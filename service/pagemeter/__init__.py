"""A self-hosted OCR API that bills only the pages that it reads."""
