"""Estimates what a document or prompt would cost at a language model. Billing never uses this."""

from pagemeter.errors import Code, Problem
from pagemeter.estimate.schemas import Estimate, EstimateOptions, Limits


def estimate(
    data: bytes,
    options: EstimateOptions,
    limits: Limits,
    price_millicredits: int,
    tokenizer: str | None = None,
    password: str = "",
) -> Estimate:
    """Runs in a worker process, because it opens untrusted files. Heavy imports happen here."""
    from pagemeter.estimate import estimator, prompt, text
    from pagemeter.estimate.contents import Contents
    from pagemeter.providers import catalog

    model = catalog.find(options.model)
    counter = text.counter_for(model, tokenizer)
    contents = Contents(limits, password)
    if prompt.is_json(data):
        prompt.walk(data, contents)
    else:
        try:
            contents.add_document(data)
        except Problem as problem:
            if problem.code is Code.UNSUPPORTED_FORMAT:
                problem.detail += " A request must be plain JSON, which starts with {."
            raise
    return estimator.Estimator(model, counter, options).estimate(contents, price_millicredits)
