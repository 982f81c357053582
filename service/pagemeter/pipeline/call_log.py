"""Makes calls to a model in the account's turn, and records what each cost."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Final
from uuid import UUID

from pagemeter.accounts.cpu_allowances import CpuAllowances
from pagemeter.billing import model_calls
from pagemeter.billing.model_calls import ModelCall, Outcome
from pagemeter.db import Database
from pagemeter.errors import Problem
from pagemeter.process_pool.meter import current_meter
from pagemeter.providers.chat.client import Answer, ChatClient, ModelTimeout

# For a server that reports no usage.
BYTES_PER_TOKEN: Final = 3


@dataclass
class Usage:
    input_tokens: int
    output_tokens: int = 0
    failure: str | None = None
    """Why no answer came."""


@dataclass
class CallLog:
    """Some of one charge's calls, which are paid for or wasted together."""

    client: ChatClient
    database: Database
    allowances: CpuAllowances
    charge_id: UUID
    _tokens: int = field(default=0, init=False)

    async def ask(
        self, send: Callable[[], Awaitable[Answer]], input_tokens: int, usages: list[Usage]
    ) -> Answer:
        """Add to `usages`, however the call ends. `input_tokens` is an estimate."""
        async with self.client.turn():
            usage = Usage(input_tokens, failure="cancelled")
            usages.append(usage)
            try:
                answer = await send()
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

    async def record(self, usages: list[Usage], rejection: str | None) -> None:
        """The model's owner bills a call even if the request is cancelled, so this is shielded."""
        tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        self._tokens += tokens
        current_meter().model_tokens += tokens
        await asyncio.shield(self._insert(usages, rejection))

    async def count_as_waste(self) -> None:
        """Nothing pays for the tokens so far, however the charge closes."""
        meter, tokens, self._tokens = current_meter(), self._tokens, 0
        assert meter.account_id is not None
        meter.model_tokens -= tokens
        await self.allowances.use(meter.account_id, "waste", model_tokens=tokens)

    async def _insert(self, usages: list[Usage], rejection: str | None) -> None:
        for usage in usages:
            counts = usage.input_tokens, usage.output_tokens
            cost, reason = self.client.model.cost_usd(*counts), usage.failure or rejection
            outcome: Outcome = "failed" if usage.failure else "rejected" if reason else "accepted"
            call = ModelCall(self.charge_id, self.client.name, *counts, cost, outcome, reason)
            await model_calls.record(self.database, call)
