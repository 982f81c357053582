"""Mistral's OCR API, as a thin layer over the same pipeline."""
