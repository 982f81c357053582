"""How long to wait before calling another server again."""

import math
import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Final

# Longer than anything here is retried by default, and short enough for any arithmetic on dates.
RETRY_AFTER_SECONDS_MAX: Final = 7 * 24 * 3600


def with_jitter(seconds: float) -> float:
    """Up to a quarter longer, so that calls that failed together do not return together."""
    return seconds * random.uniform(1, 1.25)


def parse_retry_after(header: str) -> int:
    """The header holds seconds or a date. Anything else asks for no wait."""
    for parse in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError, OverflowError):
            return min(max(math.ceil(parse(header)), 0), RETRY_AFTER_SECONDS_MAX)
    return 0
