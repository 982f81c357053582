"""Calls one model, with a deadline, retries, and a limit on concurrency that accounts share."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Final

import httpx
import msgspec
from msgspec import Meta, Struct

from pagemeter.backoff import parse_retry_after
from pagemeter.datamodel.document import Format
from pagemeter.documents.data_urls import data_url
from pagemeter.errors import Code, Problem
from pagemeter.process_pool.meter import current_meter
from pagemeter.process_pool.scheduler import Scheduler
from pagemeter.providers.chat.models import ChatModel
from pagemeter.providers.chat.profiles import PROFILES, Task
from pagemeter.providers.protocol import ProviderUnavailable
from pagemeter.providers.remote import ATTEMPTS_MAX, TIMEOUT, read_body, retrying
from pagemeter.settings import MIB

# The longest answer that is asked for is about 60 KB. The rest is room for a model's reasoning.
RESPONSE_BYTES_MAX: Final = MIB
RETRY_AFTER_SECONDS: Final = 5
# The server objects to the call itself, so waiting would not help. A wrong key or a missing model
# is an outage, which the operator can end.
_REFUSED_STATUSES: Final = (400, 413, 415, 422)

_Count = Annotated[int, Meta(ge=0, le=10_000_000)]


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


@dataclass(frozen=True, repr=False)
class Answer:
    text: str
    """It is untrusted."""
    is_cut_off: bool = False
    is_refusal: bool = False
    input_tokens: int | None = None
    """With `output_tokens`, None if the server does not report it."""
    output_tokens: int | None = None


class ModelTimeout(ProviderUnavailable):
    """The server may have done the work, and may bill for it."""


class ChatClient:
    def __init__(self, name: str, model: ChatModel) -> None:
        self.name, self.model, self.profile = name, model, PROFILES[model.profile]
        base = httpx.URL(str(model.url))
        path = base.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._url = base.copy_with(path=f"{path}/chat/completions")
        key = model.key_variable and os.environ[model.key_variable]
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT,
            limits=httpx.Limits(max_connections=None),
        )
        self._scheduler = Scheduler(model.concurrency, spare_slots=0)

    async def aclose(self) -> None:
        await self._client.aclose()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for the account's turn. Ask within it."""
        async with self._scheduler.slot(current_meter().account_id):
            yield

    async def ask(self, task: Task, png: bytes, tokens_max: int) -> Answer:
        """Raises `ProviderUnavailable` if the model is down, and a 502 if it cannot be used."""
        content = [
            {"type": "image_url", "image_url": {"url": data_url(png, Format.PNG)}},
            {"type": "text", "text": self.profile.prompts[task]},
        ]
        answer = await self._complete(tokens_max, messages=[{"role": "user", "content": content}])
        return replace(answer, text=self.profile.without_markup(answer.text))

    async def ask_for_json(
        self, instructions: str, text: str, schema: Mapping[str, object], tokens_max: int
    ) -> Answer:
        """As `ask`. Not every server makes the answer follow `schema`."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        named = {"name": "fields", "strict": True, "schema": schema}
        response_format = {"type": "json_schema", "json_schema": named}
        return await self._complete(tokens_max, messages=messages, response_format=response_format)

    async def _complete(self, tokens_max: int, **fields: object) -> Answer:
        model, seconds = self.model, self.model.timeout_seconds
        body = {
            "temperature": 0,
            **self.profile.parameters,
            **model.parameters,
            "model": model.model,
            **fields,
            model.token_limit_parameter: tokens_max,
        }
        try:
            async with asyncio.timeout(seconds):
                return self._parse(await retrying(ATTEMPTS_MAX, seconds)(self._post, body))
        except TimeoutError:
            raise self._outage(f"no answer in {seconds:g} s", kind=ModelTimeout) from None
        except ProviderUnavailable as outage:
            outage.retry_after = outage.retry_after or RETRY_AFTER_SECONDS
            raise

    async def _post(self, body: dict[str, object]) -> bytes:
        """An error's body is never read, since it may quote the image or the key."""
        try:
            async with self._client.stream("POST", self._url, json=body) as response:
                if (status := response.status_code) == 200:
                    return await read_body(response, RESPONSE_BYTES_MAX)
        except httpx.RequestError as error:
            raise self._outage(f"the call failed with {type(error).__name__}", 0) from None
        if status in _REFUSED_STATUSES:
            raise self._failure(f"it answered {status}")
        wait = parse_retry_after(response.headers.get("Retry-After", ""))
        raise self._outage(f"it answered {status}", wait)

    def _parse(self, body: bytes) -> Answer:
        try:
            completion = msgspec.json.decode(body, type=_Completion)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self._failure("its answer is not a chat completion") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        is_refusal = bool(choice.message.refusal) or choice.finish_reason == "content_filter"
        return Answer(
            choice.message.content or "",
            is_cut_off=not is_refusal and choice.finish_reason not in ("stop", "eos", None),
            is_refusal=is_refusal,
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
        )

    def _outage(
        self,
        cause: str,
        retry_after: int = RETRY_AFTER_SECONDS,
        kind: type[ProviderUnavailable] = ProviderUnavailable,
    ) -> ProviderUnavailable:
        detail = f"The model {self.name} is not available. Try again soon, or send a job."
        return kind(Code.UNAVAILABLE, f"model {self.name}: {cause}", retry_after, detail)

    def _failure(self, cause: str) -> Problem:
        detail = f"The model {self.name} failed to read the document."
        return Problem(Code.PROVIDER_FAILED, detail, cause=f"model {self.name}: {cause}")
