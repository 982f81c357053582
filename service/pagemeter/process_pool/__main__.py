"""A worker process. It answers calls until its pool's end of the socket closes."""

import gc
import os
import pickle
import resource
import signal
import socket
import sys
from importlib import import_module

from pagemeter.errors import Problem, describe
from pagemeter.process_pool.protocol import CALL_HEADER, REPLY_HEADER, Call, Failure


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
        gc.freeze()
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
    descriptor, *preload = sys.argv[1:]
    for module in preload:
        import_module(module)
    gc.freeze()  # What is loaded at the start stays, so no collection needs to visit it.
    state: list[object] = []
    with socket.socket(fileno=int(descriptor)) as pool, pool.makefile("rb") as requests:
        while header := requests.read(CALL_HEADER.size):
            reply = pickle.dumps(run_call(requests.read(*CALL_HEADER.unpack(header)), state))
            cpu_seconds = sum(os.times()[:4])  # With that of its children.
            pool.sendall(REPLY_HEADER.pack(len(reply), cpu_seconds) + reply)


main()
