"""Other threads run during a call, Ctrl-C stops one, and Python can exit during one."""

import itertools
import signal
import sys
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import warpline
from support import GEMM, TestCase, python

LONG_SWEEP = "warpline.sweep('gemm', hw='h100', m=range(1, 10**6), n=4096, k=4096)"

EXITING = f"""
import threading, time, warpline
def short():
    while True:
        warpline.gemm(**{GEMM}).rows
for work in (short, short, lambda: {LONG_SWEEP}):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""


class Threads(TestCase):
    def test_threads_get_their_own_answers(self) -> None:
        shared = warpline.gemm(**GEMM)

        def ask(m: Any) -> Any:
            try:
                result = warpline.gemm(**GEMM | {"m": m}, set={"sm.count": 100 + m % 3})
            except warpline.InputError as error:
                return str(error)
            return result.rows, shared.notes, str(shared)

        sizes = range(-10, 100)
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(ask, sizes)), list(map(ask, sizes)))

    def test_python_runs_during_a_call(self) -> None:
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)  # so that only a released GIL lets this thread in
        turns = 0
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(warpline.sweep, "gemm", **GEMM | {"m": range(1, 50_000)})
            while not call.done():
                turns += 1
                time.sleep(0.001)
        self.assertEqual(call.result().columns[0], "op")
        self.assertGreater(turns, 3)

    @contextmanager
    def interrupted(self) -> Iterator[None]:
        """Signals come all the time, and the fifth that Python handles acts as Ctrl-C does.

        A call that did not let Python handle signals would return after one at most.
        """
        handled = itertools.count(1)

        def handle(*arguments: Any) -> None:
            if next(handled) == 5:
                signal.default_int_handler(*arguments)

        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, handle))
        try:
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
                yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        self.assertTrue(warpline.gemm(**GEMM).rows)

    def test_ctrl_c_stops_a_sweep(self) -> None:
        with self.interrupted():
            warpline.sweep("gemm", **GEMM | {"m": range(1, 10**6)}, jobs=2)

    def test_ctrl_c_stops_a_search_for_a_latency_target(self) -> None:
        lengths = {"input_len": 1024, "output_len": 2048}
        with self.interrupted():
            warpline.serve(hw="b200", model="deepseek-v3", gpus=16, max_tpot="50ms", **lengths)

    def test_ctrl_c_stops_a_fit_and_leaves_no_file(self) -> None:
        lines = (f"h100,{m},4096,4096,{15 + m / 22}\n" for m in range(1, 5000))
        Path("many.csv").write_text("hw,m,n,k,measured_us\n" + "".join(lines))
        with self.interrupted():
            warpline.calibrate("many.csv", output="fitted.toml")
        self.assertEqual(list(Path().glob("fitted*")), [])

    def test_ctrl_c_stops_the_emulation_of_formats(self) -> None:
        with self.interrupted():
            warpline.numerics(rows=8192, columns=8192)

    def test_python_exits_cleanly_while_daemon_threads_are_in_calls(self) -> None:
        for _ in range(3):
            done = python("-c", EXITING)
            self.assertEqual((done.returncode, done.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
