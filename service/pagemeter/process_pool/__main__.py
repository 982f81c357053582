"""A worker process. It answers calls until its pool's end of the socket closes."""

import pickle
import signal
import socket
import sys

from pagemeter.errors import Problem, describe
from pagemeter.process_pool.protocol import FRAME_LENGTH, Call, Failure


def run_call(request: bytes, state: list[object]) -> object:
    try:
        call: Call = pickle.loads(request)
        del request  # It may hold a large document.
        signal.alarm(int(call.seconds) + 2)  # Ends a hung call even if the pool has died meanwhile.
        if call.make_state and not state:
            state.append(call.make_state())
        return call.function(*state, *call.args)
    except Problem as problem:
        return problem
    except Exception as error:  # noqa: BLE001 - the pool raises it again as WorkerFailed
        return Failure(describe(error))
    finally:
        signal.alarm(0)


def main() -> None:
    # Ctrl-C and service managers signal the whole group, but the server drains first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    state: list[object] = []
    with socket.socket(fileno=int(sys.argv[1])) as pool, pool.makefile("rb") as requests:
        while header := requests.read(FRAME_LENGTH.size):
            reply = pickle.dumps(run_call(requests.read(*FRAME_LENGTH.unpack(header)), state))
            pool.sendall(FRAME_LENGTH.pack(len(reply)) + reply)


main()
