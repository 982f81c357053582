"""A worker process. It answers calls until its pool's end of the socket closes."""

import pickle
import resource
import signal
import socket
import sys

from pagemeter.errors import Problem, describe
from pagemeter.process_pool.protocol import FRAME_LENGTH, Call, Failure


def run_call(request: bytes, state: list[object]) -> object:
    try:
        call: Call = pickle.loads(request)
        del request  # It may hold a large document.
        # The pool enforces the limit. This ends an endless call even if the pool has died.
        signal.setitimer(signal.ITIMER_PROF, call.cpu_seconds + 2)
        result = call.function(*state, *call.args)
        if not call.makes_state:
            return result
        state.append(result)
        return None
    except Problem as problem:
        return problem
    except Exception as error:  # noqa: BLE001 - the pool raises it again as WorkerFailed
        return Failure(describe(error))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    # Terminals and service managers signal the whole group, but the server drains first.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put documents on disk.
    state: list[object] = []
    with socket.socket(fileno=int(sys.argv[1])) as pool, pool.makefile("rb") as requests:
        while header := requests.read(FRAME_LENGTH.size):
            reply = pickle.dumps(run_call(requests.read(*FRAME_LENGTH.unpack(header)), state))
            pool.sendall(FRAME_LENGTH.pack(len(reply)) + reply)


main()
