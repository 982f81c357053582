"""Each route's error responses: their statuses and codes, and whether to retry."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final

from pagemeter.api.http.parameters import Source
from pagemeter.api.http.problems import CHARGE_ID_HEADER, error_format
from pagemeter.api.http.routing import Endpoint
from pagemeter.api.openapi.headers import header_refs
from pagemeter.errors import Code, Problem

_NO: Final = "No."
_AFTER_HEADER: Final = "Yes, after `Retry-After`."
_WITH_BACKOFF: Final = "Yes, a few times, with backoff."

# What each code means, and whether to send the same request again.
ADVICE: Final = {
    Code.INVALID_REQUEST: ("An option or the body is wrong. The message says which.", _NO),
    Code.UNAUTHORIZED: ("The key is missing, unknown, revoked or expired.", _NO),
    Code.INSUFFICIENT_CREDITS: ("The balance is below the price.", "After adding credits."),
    Code.PRICE_ABOVE_CAP: ("The price is above `Max-Credits`.", "With a new quote."),
    Code.KEY_BUDGET_EXCEEDED: (
        "What is left of the key's budget is below the price.",
        "Once the budget renews or is raised.",
    ),
    Code.ACCOUNT_SUSPENDED: (
        "The account may start no new work.",
        "Once it is resumed, or has paid the `shortfall` in `/balance`.",
    ),
    Code.FORBIDDEN: ("The key's kind, its role or the operator's limits do not allow it.", _NO),
    Code.NOT_FOUND: ("It does not exist, or belongs to another account.", _NO),
    Code.METHOD_NOT_ALLOWED: ("The path does not take that method.", _NO),
    Code.NOT_ACCEPTABLE: ("`Accept` allows none of the route's types.", _NO),
    Code.UPLOAD_TIMEOUT: ("The upload stalled, or took too long.", "Yes."),
    Code.CONFLICT: ("The stored state does not allow it. The message says why.", _NO),
    Code.REQUEST_IN_PROGRESS: ("The charge is still open.", _AFTER_HEADER),
    Code.RESULT_GONE: ("The result was deleted, or has expired.", _NO),
    Code.DOCUMENT_TOO_LARGE: ("The file or one of its pages is over a limit.", _NO),
    Code.TOO_MANY_PAGES: ("The request is over the limit on pages.", "With fewer `pages`."),
    Code.STORAGE_FULL: (
        "A quota of files, PDFs or results is full.",
        "After deleting some.",
    ),
    Code.UNSUPPORTED_FORMAT: ("The bytes are not a PDF or a supported image.", _NO),
    Code.PASSWORD_REQUIRED: (
        "The PDF's password is missing or wrong.",
        "With the right `Pagemeter-Password`.",
    ),
    Code.UNREADABLE_DOCUMENT: ("The file is damaged, cut off or too costly to read.", _NO),
    Code.PAGE_COUNT_MISMATCH: ("The PDF does not hold the pages that it declares.", _NO),
    Code.ILLEGIBLE_DOCUMENT: (
        "Over half of the pages with text are illegible.",
        "With a `language`, or other `pages`.",
    ),
    Code.IDEMPOTENCY_KEY_REUSED: (
        "The `Idempotency-Key` belongs to another request.",
        "With a new key.",
    ),
    Code.TOO_MANY_REQUESTS: ("The account has reached one of its limits.", _AFTER_HEADER),
    Code.INTERNAL_ERROR: ("A bug in Pagemeter. Report its `X-Request-Id`.", _WITH_BACKOFF),
    Code.PROVIDER_FAILED: ("The OCR engine failed.", _WITH_BACKOFF),
    Code.UNAVAILABLE: ("The server is full or stopping, or lacks its database.", _AFTER_HEADER),
    Code.CANCELLED: ("The client hung up, or cancelled the job.", "Yes."),
    Code.ABANDONED: ("The work was interrupted, or did not finish in time.", "Yes."),
    Code.PROVIDER_TIMEOUT: ("The OCR engine did not answer in time.", _WITH_BACKOFF),
}
# The one code with two statuses: it is 502 when the fault is the engine's.
_WRONG_PAGES: Final = Problem(
    Code.PAGE_COUNT_MISMATCH, "The OCR engine returned the wrong pages.", status=502
)


def error_responses(endpoint: Endpoint, schema: dict[str, Any]) -> dict[str, Any]:
    format = error_format(endpoint.path)
    by_status: dict[int, list[Problem]] = defaultdict(list)
    for problem in _problems(endpoint):
        by_status[format.status(problem)].append(problem)
    responses = {}
    for status, problems in sorted(by_status.items()):
        examples = {p.code.value: {"value": json.loads(format.render(p))} for p in problems}
        responses[str(status)] = {
            "description": "\n\n".join(map(_explain, problems)),
            "headers": header_refs(*_headers(endpoint, problems)),
            "content": {format.media_type: {"schema": schema, "examples": examples}},
        }
    other = {"description": "Any other error.", "content": {format.media_type: {"schema": schema}}}
    return responses | {"default": other}


def _problems(endpoint: Endpoint) -> list[Problem]:
    codes = {Code.INVALID_REQUEST, Code.INTERNAL_ERROR, *endpoint.auth.errors}
    codes.update(endpoint.spec.get("errors", ()))
    if any(parameter.source is Source.PATH for parameter in endpoint.parameters):
        codes.add(Code.NOT_FOUND)
    if endpoint.takes_body:
        codes.add(Code.UPLOAD_TIMEOUT)
    problems = [Problem(code) for code in Code if code in codes]
    return [*problems, _WRONG_PAGES] if Code.PROVIDER_FAILED in codes else problems


def _explain(problem: Problem) -> str:
    is_usual = problem is not _WRONG_PAGES
    meaning, retry = ADVICE[problem.code] if is_usual else (problem.detail, _WITH_BACKOFF)
    return f"`{problem.code}`: {meaning} **Retry?** {retry}"


def _headers(endpoint: Endpoint, problems: list[Problem]) -> Iterator[str]:
    if any(ADVICE[problem.code][1] == _AFTER_HEADER for problem in problems):
        yield "Retry-After"
    follows_charge = any(p.status in (413, 422) or p.status >= 500 for p in problems)
    if follows_charge and Code.INSUFFICIENT_CREDITS in endpoint.spec.get("errors", ()):
        yield CHARGE_ID_HEADER
