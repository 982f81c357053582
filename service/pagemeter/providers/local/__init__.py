"""OCR on this machine, with no network.

In the server:  provider (turns and errors) -> tasks (what a worker can be asked)
In a worker:    shelf (open documents) -> book (one document) -> pdf or raster (pixels), then
                text_layer (a PDF's own text) and engine (OCR), which share lines and layout
"""

from pagemeter.providers.local.provider import LocalProvider

__all__ = ["LocalProvider"]
