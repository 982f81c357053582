"""`pagemeter models`."""

from decimal import Decimal
from typing import Annotated

import typer

from pagemeter.cli.output import AsJson, print_models


def models(
    usd_per_credit: Annotated[
        float | None,
        typer.Option(min=0, max=1e6, help="By default, Stripe's price, if that is in dollars."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check PAGEMETER_MODELS_FILE, and show each model's worst cost for a page, and its price."""
    from pagemeter.estimate.margins import extraction_margin, rereading_margin
    from pagemeter.providers.chat.models import load_models
    from pagemeter.settings import load_settings

    settings = load_settings()
    value = settings.stripe_credit_price if settings.stripe_currency == "usd" else None
    if usd_per_credit is not None:
        value = Decimal(str(usd_per_credit))
        if value.is_nan():
            raise typer.BadParameter("give a number", param_hint="--usd-per-credit")
    listed = load_models(settings)
    offered = {name: model for name, model in listed.items() if model.price_per_page is not None}
    margins = [rereading_margin(name, model, value) for name, model in offered.items()]
    if name := settings.extraction_model:
        price_millicredits = settings.extraction_price_per_page
        margins.append(extraction_margin(name, listed[name], price_millicredits, value))
    print_models(margins, as_json)
    if losing := dict.fromkeys(margin.name for margin in margins if margin.can_lose_money):
        typer.echo(f"A page can cost more than its price at: {', '.join(losing)}.", err=True)
    elif margins and value is None:
        typer.echo("Add --usd-per-credit to see which can lose money.", err=True)
