"""What a document or a prompt would cost in a language model's tokens. Billing never uses this.

shapes     the question and the answer
models     prices and windows
images     what Claude makes of a picture
text       token counts
parts      what a document holds
prompt     what a request holds
figuring   the sums
"""

from pagemeter.errors import Code, Problem
from pagemeter.estimate.shapes import Estimate, Limits, Question


def estimate(
    data: bytes,
    question: Question,
    limits: Limits,
    price_millicredits: int,
    tokenizer: str | None = None,
) -> Estimate:
    """This opens strangers' files, so it runs in a worker. Only there is the rest imported."""
    from pagemeter.estimate import figuring, models, parts, prompt, text

    model = models.find(question.model)
    counter = text.counter_for(model, tokenizer)
    contents = parts.Contents(limits)
    if prompt.is_json(data):
        prompt.walk(data, contents)
    else:
        try:
            contents.add_document(data)
        except Problem as problem:
            if problem.code is Code.UNSUPPORTED_FORMAT:
                problem.detail += " A request must be plain JSON, which starts with {."
            raise
    return figuring.Sums(model, counter, question).estimate(contents, price_millicredits)
