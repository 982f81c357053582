"""Models behind OpenAI's chat API. For a stand-in, give `Upstream` these answers."""

import base64
import io
import json
from contextlib import contextmanager

from PIL import Image

from tests.support.servers import Process, eventually

LLAMA_CONTEXT_TOKENS = 4096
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


@contextmanager
def llama_server(folder, port, *more):
    """Runs the folder's `model.gguf` on llama.cpp, and gives its URL."""
    options = f"--host 127.0.0.1 --port {port} -c {LLAMA_CONTEXT_TOKENS} -t 1 -np 1 --no-warmup"
    command = ["llama-server", "--model", folder / "model.gguf", *options.split(), *more]
    with Process(command) as llama:
        eventually(lambda: "listening on" in llama.logged + llama.printed, seconds=120)
        yield f"http://127.0.0.1:{port}"


def models_file(folder, **entries):
    lines = []
    for name, fields in entries.items():
        given = (
            f"{key} = {json.dumps(value)}" for key, value in fields.items() if value is not None
        )
        lines += [f"[models.{name}]", *given]
    (path := folder / "models.toml").write_text("\n".join(lines))
    return path
