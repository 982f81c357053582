"""Workers for what is free but slow, such as previews, so that it holds up no quote or read."""

from typing import Final

from pagemeter.documents.inspector import Inspector
from pagemeter.process_pool import Pool
from pagemeter.process_pool.pool import WORKER_ENV
from pagemeter.settings import Settings

# Room to survey a thousand digital pages on a busy core.
BACKGROUND_SECONDS_MAX: Final = 300


def open_background_pool(settings: Settings, workers: int) -> Inspector:
    return Inspector(Pool(workers, WORKER_ENV), settings.max_image_pixels, BACKGROUND_SECONDS_MAX)
