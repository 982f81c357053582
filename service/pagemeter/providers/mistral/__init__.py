"""OCR by any server that speaks Mistral's OCR API."""

from pagemeter.providers.mistral.provider import MistralProvider

__all__ = ["MistralProvider"]
