"""A process pool for free but slow work, such as previews, which must delay no read."""

from typing import Final

from pagemeter.documents.inspector import Inspector
from pagemeter.process_pool import Pool
from pagemeter.settings import Settings

# Enough to analyze a thousand digital pages on a busy core.
BACKGROUND_SECONDS_MAX: Final = 300


def open_background_pool(settings: Settings, workers: int) -> Inspector:
    return Inspector(Pool(workers), settings.max_image_pixels, BACKGROUND_SECONDS_MAX)
