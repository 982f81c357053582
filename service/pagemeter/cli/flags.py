"""Rewrites the API's messages for the command line, where a field is a flag."""

import re
from collections.abc import Collection
from typing import Final

# The fields whose flag has another name.
_FLAGS: Final = {
    "price_per_page": "--price",
    "model_price_per_page": "--model-price",
    "extraction_price_per_page": "--extraction-price",
    "suspension_reason": "--reason",
}
# A message about one field starts with its name, and with its index if it is a list.
_SUBJECT: Final = re.compile(r"^([a-z_]+)(?:\.\d+)?(?=: )")
_MENTION: Final = re.compile(r"`(pages|language|include|extract|since|until)(?:=(\w+))?`")


def name_flags(message: str, arguments: Collection[str] = ()) -> str:
    """`arguments` are the fields that the command takes by position."""

    def flag(field: str) -> str:
        if field in arguments:
            return field.upper()
        return _FLAGS.get(field, "--" + field.replace("_", "-"))

    message = message.replace("`force=true`", "--force")
    message = _SUBJECT.sub(lambda match: flag(match[1]), message)
    return _MENTION.sub(lambda match: f"{flag(match[1])} {match[2] or ''}".rstrip(), message)
