"""The engines that read pages, behind one small protocol."""

from pagemeter.providers.protocol import OcrRequest, Provider

__all__ = ["OcrRequest", "Provider"]
