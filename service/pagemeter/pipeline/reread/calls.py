"""Has a model read the crops of one page."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from pagemeter.pipeline.call_log import CallLog, Usage
from pagemeter.pipeline.reread import checks, limits
from pagemeter.pipeline.reread.checks import Reading, Rejected
from pagemeter.pipeline.reread.crops import Crop
from pagemeter.pipeline.reread.regions import Region
from pagemeter.providers.chat.client import Answer

Answers = dict[tuple[int, int, int], Answer]
"""By the page's number, the region's index and the reading's."""


@dataclass
class PageCalls:
    log: CallLog
    number: int
    answers: Answers = field(repr=False)
    """Those that have been paid for already, in an attempt that an outage ended."""

    async def read(self, index: int, region: Region, crop: Crop) -> Reading | None:
        """None if the answer is rejected, or adds nothing."""
        usages: list[Usage] = []
        rejection: str | None = "unconfirmed"

        async def take_reading(scale: int) -> Reading:
            if (key := (self.number, index, scale)) not in self.answers:
                picture = crop.pictures[scale]
                send = partial(self.log.client.ask, region.task, picture.png, crop.tokens_max)
                input_tokens = picture.patches + limits.PROMPT_TOKENS_MAX
                self.answers[key] = await self.log.ask(send, input_tokens, usages)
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
        finally:
            await self.log.record(usages, rejection)
