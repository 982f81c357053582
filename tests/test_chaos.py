import pytest

from tests import chaos
from tests.support import neighbours

pytestmark = pytest.mark.slow


def test_a_short_spell_of_chaos_leaves_the_ledger_consistent():
    outcome = chaos.run(requests=300, kills=3, seed=1, visits=[])
    assert outcome["requests"]["delivered"] > 100
    assert outcome["requests"]["jobs settled"] > 5
    assert outcome["refunds"]["abandoned"] > 0
    assert outcome["refunds"]["unused_pages"] > 5
    assert outcome["replays"]["with no key"] > 5


def test_costly_neighbours_leave_the_ledger_consistent():
    outcome = chaos.run(requests=300, kills=1, seed=2)
    assert outcome["requests"]["delivered"] > 100
    assert len(outcome["neighbours"]) == len(neighbours.ALL)
