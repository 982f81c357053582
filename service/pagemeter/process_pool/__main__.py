"""A worker process. It answers calls until its pool's end of the socket closes."""

import pickle
import signal
import socket
import sys
from typing import BinaryIO

from pagemeter.errors import Problem, describe
from pagemeter.process_pool.protocol import FRAME_LENGTH, Failure


def answer(requests: BinaryIO, length: int) -> object:
    try:
        function, args, seconds = pickle.loads(requests.read(length))
        signal.alarm(int(seconds) + 2)  # Ends a hung call even if the pool has died meanwhile.
        return function(*args)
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
    with socket.socket(fileno=int(sys.argv[1])) as pool, pool.makefile("rb") as requests:
        while header := requests.read(FRAME_LENGTH.size):
            reply = pickle.dumps(answer(requests, *FRAME_LENGTH.unpack(header)))
            pool.sendall(FRAME_LENGTH.pack(len(reply)) + reply)


main()
