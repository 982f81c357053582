"""Has a model read the crops of one page, and records what each call cost."""

import asyncio
from dataclasses import dataclass, field
from typing import Final
from uuid import UUID

from pagemeter.billing import model_calls
from pagemeter.billing.model_calls import ModelCall, Outcome
from pagemeter.db import Database
from pagemeter.errors import Problem
from pagemeter.pipeline.reread import checks, limits
from pagemeter.pipeline.reread.checks import Reading, Rejected
from pagemeter.pipeline.reread.crops import Crop, Picture
from pagemeter.pipeline.reread.regions import Region
from pagemeter.process_pool.meter import current_meter
from pagemeter.providers.chat.client import Answer, ChatClient, ModelTimeout

# For a server that reports no usage.
BYTES_PER_TOKEN: Final = 3

Answers = dict[tuple[int, int, int], Answer]
"""By the page's number, the region's index and the reading's."""


@dataclass
class _Usage:
    input_tokens: int
    output_tokens: int = 0
    failure: str | None = None
    """Why no answer came."""


@dataclass
class PageCalls:
    client: ChatClient
    database: Database
    charge_id: UUID
    number: int
    answers: Answers = field(repr=False)
    """Those that have been paid for already, in an attempt that an outage ended."""
    tokens: int = 0

    async def read(self, index: int, region: Region, crop: Crop) -> Reading | None:
        """None if the answer is rejected, or adds nothing."""
        usages: list[_Usage] = []
        rejection: str | None = "unconfirmed"

        async def take_reading(scale: int) -> Reading:
            if (key := (self.number, index, scale)) not in self.answers:
                self.answers[key] = await self._ask(region, crop, crop.pictures[scale], usages)
            return await asyncio.to_thread(checks.check, region, crop.marks, self.answers[key])

        try:
            reading = await take_reading(0)
            if not reading.text:
                raise Rejected("nothing_new")
            if checks.needs_second_reading(region, reading):
                checks.check_agreement(reading, await take_reading(1))
            rejection = None
            return reading
        except Rejected as rejected:
            rejection = rejected.reason
            return None
        finally:  # The model's owner bills a call even if the request is cancelled.
            await asyncio.shield(self._record(usages, rejection))

    async def _ask(
        self, region: Region, crop: Crop, picture: Picture, usages: list[_Usage]
    ) -> Answer:
        async with self.client.turn():
            usage = _Usage(picture.patches + limits.PROMPT_TOKENS_MAX, failure="cancelled")
            usages.append(usage)
            try:
                answer = await self.client.ask(region.task, picture.png, crop.tokens_max)
            except ModelTimeout:
                usage.failure = "timeout"
                raise
            except Problem as problem:  # An error is not billed.
                usage.input_tokens, usage.failure = 0, problem.code.value
                raise
        usage.failure = None
        usage.input_tokens = answer.input_tokens or usage.input_tokens
        usage.output_tokens = answer.output_tokens or len(answer.text.encode()) // BYTES_PER_TOKEN
        return answer

    async def _record(self, usages: list[_Usage], rejection: str | None) -> None:
        tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        self.tokens += tokens
        current_meter().model_tokens += tokens
        for usage in usages:
            counts = usage.input_tokens, usage.output_tokens
            cost, reason = self.client.model.cost_usd(*counts), usage.failure or rejection
            outcome: Outcome = "failed" if usage.failure else "rejected" if reason else "accepted"
            call = ModelCall(self.charge_id, self.client.name, *counts, cost, outcome, reason)
            await model_calls.record(self.database, call)
