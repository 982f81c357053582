"""The most that one page can cost at each configured model, beside what it earns."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from pagemeter.credits import MILLICREDITS_PER_CREDIT, Millicredits
from pagemeter.estimate import images
from pagemeter.pipeline.reread import limits
from pagemeter.providers.chat.models import ChatModel

ImageRule = Literal["published", "configured", "assumed"]


class Margin(BaseModel):
    name: str
    price_per_page: Millicredits
    price_usd: Decimal | None
    """With `can_lose_money`, None if a credit's value is not known."""
    worst_cost_usd: Decimal
    input_tokens: int
    output_tokens: int
    image_rule: ImageRule
    can_lose_money: bool | None


def worst_margin(name: str, model: ChatModel, usd_per_credit: Decimal | None) -> Margin:
    assert model.price_per_page is not None
    calls = limits.CROPS_MAX * limits.READINGS_MAX
    image_tokens, rule = _image_tokens(model, calls)
    input_tokens = image_tokens + calls * limits.PROMPT_TOKENS_MAX
    cost = model.cost_usd(input_tokens, limits.OUTPUT_TOKENS_MAX, at_peak=True)
    price = usd_per_credit and usd_per_credit * model.price_per_page / MILLICREDITS_PER_CREDIT
    return Margin(
        name=name,
        price_per_page=model.price_per_page,
        price_usd=price,
        worst_cost_usd=cost,
        input_tokens=input_tokens,
        output_tokens=limits.OUTPUT_TOKENS_MAX,
        image_rule=rule,
        can_lose_money=None if price is None else cost > price,
    )


def _image_tokens(model: ChatModel, calls: int) -> tuple[int, ImageRule]:
    """The rules that `images` has take at most a token for each patch, as the page's limit does."""
    if model.image_tokens_max:
        return calls * model.image_tokens_max, "configured"
    is_known = model.listing and images.tier_of(model.listing)
    return limits.PATCHES_MAX, "published" if is_known else "assumed"
