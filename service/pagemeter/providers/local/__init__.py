"""Reads pages on this machine: `provider` runs in the server, and `worker` in each OCR process."""

from pagemeter.providers.local.provider import LocalProvider

__all__ = ["LocalProvider"]
