"""What every call to a remote server shares: bounded retries, and a bounded answer."""

from typing import Final, cast

import httpx
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
)

from pagemeter.backoff import with_jitter
from pagemeter.errors import Code, Problem
from pagemeter.providers.protocol import ProviderUnavailable

ATTEMPTS_MAX: Final = 4
FIRST_BACKOFF_SECONDS: Final = 0.25
# A longer `Retry-After` is passed on, so that the caller's request and lease are not held for it.
WAIT_SECONDS_MAX: Final = 5
# Only connecting is timed here. Each caller puts one deadline around all its attempts.
TIMEOUT: Final = httpx.Timeout(None, connect=10)


def retrying(attempts: int, seconds: float, *also: type[Problem]) -> AsyncRetrying:
    """Retries an outage, and the failures in `also`, for at most `seconds`."""

    def is_worth_retrying(error: BaseException) -> bool:
        is_transient = isinstance(error, (ProviderUnavailable, *also))
        return is_transient and (cast(Problem, error).retry_after or 0) <= WAIT_SECONDS_MAX

    return AsyncRetrying(
        retry=retry_if_exception(is_worth_retrying),
        wait=_wait_seconds,
        stop=stop_after_attempt(attempts) | stop_before_delay(seconds),
        reraise=True,
    )


def _wait_seconds(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Problem)
    backoff = FIRST_BACKOFF_SECONDS * 2 ** (state.attempt_number - 1)
    return with_jitter(max(backoff, error.retry_after or 0))


async def read_body(response: httpx.Response, bytes_max: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > bytes_max:
            raise Problem(Code.PROVIDER_FAILED, cause="the provider's answer is too large")
    return bytes(body)
