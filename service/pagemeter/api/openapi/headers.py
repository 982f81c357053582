"""The response headers that routes name."""

from typing import Any, Final

from pagemeter.api.http.problems import CHARGE_ID_HEADER

_DESCRIPTIONS: Final = {
    "X-Request-Id": "Finds this request in the server's log.",
    CHARGE_ID_HEADER: "The charge, if there is one. Its receipt is at `/charges/{id}`.",
    "Idempotent-Replayed": "`true` if this is the answer to an earlier request, and so was free.",
    "Pagemeter-Unread-Pages": (
        "The pages that were not read and were refunded, as in `2,5,6`. "
        "A very long list ends in `...`, and the receipt has all of it."
    ),
    "Location": "Where to poll the job.",
    "Operation-Location": "Where to poll the analysis.",
    "Retry-After": "The seconds to wait before the next request.",
    "Retry-After-Ms": "The milliseconds to wait before the next poll.",
}
HEADERS: Final = {
    name: {"description": description, "schema": {"type": "string"}}
    for name, description in _DESCRIPTIONS.items()
}


def header_refs(*names: str) -> dict[str, Any]:
    return {name: {"$ref": f"#/components/headers/{name}"} for name in (*names, "X-Request-Id")}
