"""Documents and pictures as base64 `data:` URLs (RFC 2397)."""

import base64
import re
from typing import Final

from pagemeter.datamodel.document import Format

DATA_URL_HEAD: Final = re.compile(r"(?i)data:[^,]{0,1000};base64,")


def data_url(data: bytes, format: Format) -> str:
    return f"data:{format.media_type};base64,{base64.b64encode(data).decode()}"
