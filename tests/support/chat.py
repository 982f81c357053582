"""A stand-in for a model behind OpenAI's chat API: give `Upstream` these answers."""

import base64
import io
import json

from PIL import Image

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def says(content, finish="stop", usage=USAGE, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    body = {"choices": [choice | {"finish_reason": finish}], "usage": usage}
    return 200, {}, json.dumps(body).encode()


def picture(call):
    url = call["body"]["messages"][0]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/png;base64,"))))


def entry(url, **changes):
    """A call with `USAGE` costs $0.00014."""
    return {
        "url": f"{url}/v1",
        "model": "maker/reader",
        "profile": "general",
        "price_per_page": "20",
        "usd_per_million_input_tokens": "1",
        "usd_per_million_output_tokens": "4",
    } | changes


def models_file(folder, **entries):
    lines = []
    for name, fields in entries.items():
        given = (
            f"{key} = {json.dumps(value)}" for key, value in fields.items() if value is not None
        )
        lines += [f"[models.{name}]", *given]
    (path := folder / "models.toml").write_text("\n".join(lines))
    return path
