"""A self-hosted OCR API that bills exactly the pages it delivers."""
