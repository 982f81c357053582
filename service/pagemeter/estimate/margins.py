"""The most that one page can cost at each configured model, beside what it earns."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from pagemeter.credits import MILLICREDITS_PER_CREDIT, Millicredits
from pagemeter.datamodel.charge_lines import Item
from pagemeter.estimate import images
from pagemeter.pipeline.extract.limits import costliest_calls
from pagemeter.pipeline.reread import limits
from pagemeter.providers.chat.models import ChatModel

ImageRule = Literal["published", "configured", "assumed"]


class Margin(BaseModel):
    name: str
    item: Item
    price_per_page: Millicredits
    price_usd: Decimal | None
    """With `can_lose_money`, None if a credit's value is not known."""
    worst_cost_usd: Decimal
    input_tokens: int
    output_tokens: int
    image_rule: ImageRule | None
    can_lose_money: bool | None


def rereading_margin(name: str, model: ChatModel, usd_per_credit: Decimal | None) -> Margin:
    assert model.price_per_page is not None
    calls = limits.CROPS_MAX * limits.READINGS_MAX
    image_tokens, rule = _image_tokens(model, calls)
    input_tokens = image_tokens + calls * limits.PROMPT_TOKENS_MAX
    usage = [(input_tokens, limits.OUTPUT_TOKENS_MAX)]
    return _margin(name, "model", model, model.price_per_page, usd_per_credit, usage, rule)


def extraction_margin(
    name: str, model: ChatModel, price_millicredits: int, usd_per_credit: Decimal | None
) -> Margin:
    assert model.context_tokens is not None
    usage = list(costliest_calls(model.context_tokens))
    return _margin(name, "extraction", model, price_millicredits, usd_per_credit, usage)


def _margin(
    name: str,
    item: Item,
    model: ChatModel,
    price_millicredits: int,
    usd_per_credit: Decimal | None,
    usage: list[tuple[int, int]],
    rule: ImageRule | None = None,
) -> Margin:
    """Each pair of input and output tokens is priced alone, since a long call may cost more."""
    cost = sum((model.cost_usd(*tokens, at_peak=True) for tokens in usage), Decimal())
    price = usd_per_credit and usd_per_credit * price_millicredits / MILLICREDITS_PER_CREDIT
    return Margin(
        name=name,
        item=item,
        price_per_page=price_millicredits,
        price_usd=price,
        worst_cost_usd=cost,
        input_tokens=sum(sent for sent, _ in usage),
        output_tokens=sum(written for _, written in usage),
        image_rule=rule,
        can_lose_money=None if price is None else cost > price,
    )


def _image_tokens(model: ChatModel, calls: int) -> tuple[int, ImageRule]:
    """The rules that `images` has take at most a token for each patch, as the page's limit does."""
    if model.image_tokens_max:
        return calls * model.image_tokens_max, "configured"
    is_known = model.listing and images.tier_of(model.listing)
    return limits.PATCHES_MAX, "published" if is_known else "assumed"
