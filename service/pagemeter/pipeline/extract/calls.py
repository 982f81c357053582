"""Asks the operator's model for the values of a caller's schema, a part of the text at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pagemeter.datamodel.packing import PackedPage
from pagemeter.errors import Code, Problem
from pagemeter.extraction.schemas.parts import Part
from pagemeter.pipeline.call_log import CallLog, Usage
from pagemeter.pipeline.concurrency import gather
from pagemeter.pipeline.extract import limits, tasks
from pagemeter.pipeline.extract.tasks import Entries, Plan
from pagemeter.process_pool import Pool
from pagemeter.providers.chat.client import Answer


class ExtractionFailed(Exception):
    """`detail` goes to the caller, and `cause` to the log."""

    def __init__(self, detail: str, cause: str | None = None) -> None:
        self.detail, self.cause = detail, cause or detail


class _TooLong(ExtractionFailed):
    """The part or its answer may not fit the model's context, so its halves may do better."""


@dataclass
class SchemaCalls:
    pool: Pool
    new_log: Callable[[], CallLog]
    schema: str = field(repr=False)
    pages: Sequence[PackedPage] = field(repr=False)

    async def extract(self, context_tokens: int) -> Entries:
        """Every part must be answered, since a list with a part missing would look whole."""
        seconds = tasks.cpu_seconds_max(len(self.pages))
        plan = await self.pool.run(
            tasks.plan_calls, self.pages, self.schema, context_tokens, cpu_seconds=seconds
        )
        if sum(part.tokens for part in plan.parts) > limits.PAGE_TOKENS_MAX * len(self.pages):
            raise ExtractionFailed(
                f"A schema is applied to at most {limits.PAGE_TOKENS_MAX:,} tokens a page."
            )
        found = await self._read_all(plan, plan.parts, limits.HALVINGS_MAX)
        numbers = sorted({row.page for part in plan.parts for row in part.rows})
        return await self.pool.run(
            tasks.merge_parts, self.schema, found, numbers, cpu_seconds=seconds
        )

    async def _read_all(self, plan: Plan, parts: Sequence[Part], halvings: int) -> list[bytes]:
        found = await gather(self._read_or_halve(plan, part, halvings) for part in parts)
        return [each for of_part in found for each in of_part]

    async def _read_or_halve(self, plan: Plan, part: Part, halvings: int) -> list[bytes]:
        log = self.new_log()
        try:
            return [await self._read(plan, part, log)]
        except _TooLong:
            if not (halvings and (halves := part.halves())):
                raise
        await log.count_as_waste()
        return await self._read_all(plan, halves, halvings - 1)

    async def _read(self, plan: Plan, part: Part, log: CallLog) -> bytes:
        usages: list[Usage] = []
        rejection: str | None = "unconfirmed"
        tokens_max = plan.budget.answer_tokens(part.tokens)
        try:
            answer = await self._ask(plan, part, tokens_max, log, usages)
            if answer.is_refusal:
                rejection = "refused"
                raise ExtractionFailed("The model refused to answer.")
            if answer.is_cut_off:
                # Past a limit that the text set, the model is repeating itself.
                has_room = tokens_max < plan.budget.answer_tokens_max
                rejection, failure = "cut_off", ExtractionFailed if has_room else _TooLong
                raise failure("The model's answer did not end within its limit.")
            if (checked := await self._ground(plan, part, answer)) is None:
                rejection = "malformed"
                raise ExtractionFailed("The model's answer was not a JSON object.")
            rejection = None if checked.has_value else "nothing_found"
            return checked.grounded
        finally:
            await log.record(usages, rejection)

    async def _ask(
        self, plan: Plan, part: Part, tokens_max: int, log: CallLog, usages: list[Usage]
    ) -> Answer:
        ask = log.client.ask_for_json
        send = partial(ask, plan.instructions, part.text, plan.answer_schema, tokens_max)
        try:
            return await log.ask(send, plan.budget.prompt_tokens + part.tokens, usages)
        except Problem as problem:
            if problem.code is not Code.PROVIDER_FAILED:
                raise
            raise _TooLong("The model's server refused the call.", problem.cause) from None

    async def _ground(self, plan: Plan, part: Part, answer: Answer) -> tasks.CheckedAnswer | None:
        first, last = part.rows[0], part.rows[-1]
        pages = [page for page in self.pages if first.page <= page.number <= last.page]
        arguments = pages, part, self.schema, plan.conventions, answer.text
        seconds = tasks.cpu_seconds_max(len(pages))
        return await self.pool.run(tasks.ground_answer, *arguments, cpu_seconds=seconds)
