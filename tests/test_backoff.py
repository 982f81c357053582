import time
from email.utils import formatdate

import pytest

from pagemeter.backoff import RETRY_AFTER_SECONDS_MAX, parse_retry_after


@pytest.mark.parametrize("header", ["", "soon", "-5", "nan", "inf", formatdate(0, usegmt=True)])
def test_a_retry_after_that_makes_no_sense_asks_for_no_wait(header):
    assert parse_retry_after(header) == 0


def test_retry_after_is_seconds_or_a_date_and_is_bounded():
    assert (parse_retry_after("1.5"), parse_retry_after("1e99")) == (2, RETRY_AFTER_SECONDS_MAX)
    assert 3000 < parse_retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600
