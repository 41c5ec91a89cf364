"""One BLAS thread: float32 sums change with the number of threads, and more do not pay on matrices this small."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_is_limited = False


def start_with_one_thread() -> None:
    """For our own programs, before NumPy loads. Idle threads would spin, and Accelerate can be limited no other way."""
    global _is_limited
    _is_limited = "numpy" not in sys.modules
    os.environ.update(dict.fromkeys(LIMITS, "1"))


@contextmanager
def one_thread() -> Iterator[None]:
    """Some builds of BLAS have one limit for the process, and others one for each calling thread."""
    with ExitStack() as limits:
        if not _is_limited:
            limits.enter_context(_process_limit)
            limits.enter_context(_limit())
        yield


class _ProcessLimit:
    """Of calls that overlap, the first sets the limit and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.held, self.users = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        with self.lock:
            if not self.users:  # threadpoolctl lets only the thread that set a limit lift it.
                keeper = self.held.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(_limit).result()
                self.held.callback(keeper.submit, limit.__exit__, None, None, None)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.held.close()


def _limit() -> Any:
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_process_limit = _ProcessLimit()
