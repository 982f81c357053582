"""What a caller's schema may send to the model and ask of it. These bound what a page costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Final

from pagemeter.errors import Code, Problem

# On average. A page of dense figures takes about 5,000.
PAGE_TOKENS_MAX: Final = 10_000
# The list of the schema's fields, with their descriptions. Each call repeats it.
PROMPT_TOKENS_MAX: Final = 12_000
# Most hosted models can write this much.
ANSWER_TOKENS_MAX: Final = 16_000
# An answer that lists all of a table repeats the names of its fields in each row.
ANSWER_TOKENS_PER_TEXT_TOKEN: Final = 4
# For the chat template, and an answer's brackets.
OVERHEAD_TOKENS: Final = 200
# How often a part is halved, if its answer does not fit or the model's server refuses it.
HALVINGS_MAX: Final = 3


@dataclass(frozen=True)
class Budget:
    """Shares a model's context among the prompt, the text and the answer."""

    context_tokens: int
    prompt_tokens: int

    def check(self) -> None:
        tokens_max = prompt_tokens_max(self.context_tokens)
        if self.prompt_tokens > tokens_max:
            raise Problem(
                Code.INVALID_REQUEST,
                f"schema: its fields and descriptions take about {self.prompt_tokens:,} tokens, "
                f"and this server's model has room for {tokens_max:,}.",
            )

    @property
    def answer_tokens_max(self) -> int:
        return min(ANSWER_TOKENS_MAX, self.context_tokens // 3)

    @property
    def part_tokens_max(self) -> int:
        """Its last halving leaves room for the longest answer."""
        room = self.context_tokens - self.prompt_tokens - self.answer_tokens_max - OVERHEAD_TOKENS
        return min(room, self.answer_tokens_max * 2**HALVINGS_MAX // ANSWER_TOKENS_PER_TEXT_TOKEN)

    def answer_tokens(self, text_tokens: int) -> int:
        needed = OVERHEAD_TOKENS + self.prompt_tokens + ANSWER_TOKENS_PER_TEXT_TOKEN * text_tokens
        return min(needed, self.answer_tokens_max)


def prompt_tokens_max(context_tokens: int) -> int:
    return min(PROMPT_TOKENS_MAX, context_tokens // 3)


def costliest_calls(context_tokens: int) -> Iterator[tuple[int, int]]:
    """The input and output tokens of each call for a full page, with the longest schema.

    Its rows are of equal length, and each part is halved as often as it may be.
    """
    budget, parts = Budget(context_tokens, prompt_tokens_max(context_tokens)), 1
    while parts * budget.part_tokens_max < PAGE_TOKENS_MAX:
        parts *= 2
    for count in (parts * 2**halvings for halvings in range(HALVINGS_MAX + 1)):
        text_tokens = ceil(PAGE_TOKENS_MAX / count)
        input_tokens = OVERHEAD_TOKENS + budget.prompt_tokens + text_tokens
        yield from [(input_tokens, budget.answer_tokens(text_tokens))] * count
