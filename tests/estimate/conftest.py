import pytest

from pagemeter.estimate import estimate
from pagemeter.estimate.shapes import Limits, Question


@pytest.fixture
def ask():
    def ask(data, model="claude-sonnet-4-5", tokenizer=None, **question):
        return estimate(
            data, Question(model=model, **question), Limits(1000, 10**8), 6500, tokenizer
        )

    return ask
