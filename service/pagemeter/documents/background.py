"""A process pool for free but slow work, such as previews, which must delay no read."""

from typing import Final

from pagemeter.documents.inspector import Inspector
from pagemeter.process_pool import Pool
from pagemeter.process_pool.environment import VOCABULARY_DOWNLOAD
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.settings import Settings

# Enough to analyze a thousand digital pages.
BACKGROUND_CPU_SECONDS_MAX: Final = 300


def open_background_pool(settings: Settings, workers: int) -> Inspector:
    limits = WorkerLimits(settings.max_worker_bytes)
    pool = Pool(workers, limits=limits, inherit=VOCABULARY_DOWNLOAD)
    return Inspector(pool, settings.max_image_pixels, BACKGROUND_CPU_SECONDS_MAX)
