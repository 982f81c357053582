import pytest

from pagemeter.estimate import estimate
from pagemeter.estimate.schemas import EstimateOptions, Limits


@pytest.fixture
def run_estimate():
    def run_estimate(data, model="claude-sonnet-4-5", tokenizer=None, **options):
        return estimate(
            data, EstimateOptions(model=model, **options), Limits(1000, 10**8), 6500, tokenizer
        )

    return run_estimate
