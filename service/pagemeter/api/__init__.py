"""HTTP in and out. There is no SQL here, and no rule of billing."""

from pagemeter.api.app import create_app

__all__ = ["create_app"]
