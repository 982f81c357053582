"""Fetches every settled result of a seed through every API, in every format."""

import re
from uuid import UUID

from pagemeter.api.azure.requests import Operation
from tests.upgrade import samples

MEDIA_TYPES = "application/json", "text/markdown", "text/plain", "application/pdf"
MISTRAL_SHAPES = (
    {},
    {"include_blocks": True, "include_image_base64": True, "confidence_scores_granularity": "page"},
    {"table_format": "html", "extract_header": True, "extract_footer": True, "image_limit": 1},
    {"confidence_scores_granularity": "word"},
    {"confidence_scores_granularity": "word", "table_format": "markdown"},
    {"confidence_scores_granularity": "block", "include_blocks": True},
)
AZURE_STYLES = (
    ("prebuilt-read", "text", "textElements"),
    ("prebuilt-layout", "text", "utf16CodeUnit"),
    ("prebuilt-layout", "markdown", "unicodeCodePoint"),
)
_NEW_FIELDS = re.compile(
    rb'"id":"p\d+-b\d+","source":"\w+",|,"header_rows":1|"lines":\[\{"item":"ocr",[^]]*\],'
    rb'|,"has_pdf":\w+|,"result_hours_once_fetched":[\w.]+'
)


def render_all(seed, server):
    """The status and the bytes of each answer, less the fields that no release had."""
    acme = server.client(seed.api_keys["acme"])
    return {
        (key, *variant): (response.status_code, _NEW_FIELDS.sub(b"", response.content))
        for key, charge_id in seed.settled.items()
        for variant, response in _fetch(acme, key, seed.requests[key], charge_id)
    }


def _fetch(client, key, request, charge_id):
    for media_type in MEDIA_TYPES:
        accept = {"Accept": media_type}
        yield [media_type], client.get(f"/charges/{charge_id}/result", headers=accept)
    if request.route == "/jobs":
        yield ["job"], client.get(f"/jobs/{charge_id}")
        for model, *style in AZURE_STYLES:
            result_id = Operation(UUID(charge_id), *style).result_id
            path = f"/documentintelligence/documentModels/{model}/analyzeResults/{result_id}"
            yield [model, *style], client.get(path)
    elif request.route == "/v1/ocr":
        yield ["replay"], request.send(client, key)
    elif "pages" not in request.options:
        # The key of a request to /ocr replays its result on /v1/ocr too.
        for number, shape in enumerate(MISTRAL_SHAPES):
            body = samples.mistral(samples.data_url(request.body), **shape)
            yield (
                ["mistral", number],
                samples.Sample("/v1/ocr", body, request.options).send(client, key),
            )
