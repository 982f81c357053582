from contextlib import suppress
from itertools import chain

from pagemeter.errors import Problem
from pagemeter.pipeline.capacity import Capacity
from pagemeter.process_pool.meter import metered


def fill(capacity, account_id):
    reservations = []
    with metered(account_id), suppress(Problem):
        while True:
            reservations.append(capacity.reserve(10))
    return reservations


def test_accounts_that_take_all_they_can_leave_room_for_another():
    capacity = Capacity(800, "bytes")
    taken = [fill(capacity, account_id) for account_id in (1, 2, 3)]
    assert [len(reservations) for reservations in taken] == [40, 20, 10]
    for reservation in chain(*taken):
        with reservation:
            pass
    assert len(fill(capacity, 3)) == 40
