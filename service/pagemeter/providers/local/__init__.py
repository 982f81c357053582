"""OCR on this machine, with no network.

In the server:  provider (turns and errors) -> tasks (what a worker can be asked)
In a worker:    shelf (open documents) -> raster (pixels) -> engine (one page's lines), which uses
                detection, recognition, geometry, models and layout (reading order)
"""

from pagemeter.providers.local.provider import LocalProvider

__all__ = ["LocalProvider"]
