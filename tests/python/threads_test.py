"""Other threads run during a call, Ctrl-C stops one, and Python can exit during one."""

import signal
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import warpline
from support import GEMM, TestCase, python

LONG_SWEEP = "warpline.sweep('gemm', hw='h100', m=range(1, 10**6), n=4096, k=4096)"
LONG_SEARCH = (
    "warpline.serve(hw='b200', model='deepseek-v3', gpus=16, input_len=1024, output_len=2048, "
    "max_tpot='50ms')"
)

# Prints the processor time that passed after the signal, which a busy machine does not stretch.
INTERRUPTED = """
import signal, threading, time, warpline
signal.signal(signal.SIGINT, signal.default_int_handler)
def announce():
    global before
    time.sleep(0.2)
    before = time.clock_gettime(clock)
    print(flush=True)
clock = time.pthread_getcpuclockid(threading.get_ident())
threading.Thread(target=announce).start()
try:
    while True:
        {call}
except KeyboardInterrupt:
    print(time.clock_gettime(clock) - before)
warpline.hw_list()
"""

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

    def assert_ctrl_c_stops(self, call: str) -> None:
        words = [sys.executable, "-c", INTERRUPTED.format(call=call)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
            try:
                assert child.stdout
                child.stdout.readline()
                sent = time.monotonic()
                child.send_signal(signal.SIGINT)
                spent = child.communicate(timeout=60)[0]
            finally:
                child.kill()
        self.assertEqual(child.returncode, 0)
        self.assertLess(float(spent), 0.3)
        self.assertLess(time.monotonic() - sent, 3)

    def test_ctrl_c_stops_a_sweep(self) -> None:
        self.assert_ctrl_c_stops(LONG_SWEEP)

    def test_ctrl_c_stops_a_search_for_a_latency_target(self) -> None:
        self.assert_ctrl_c_stops(LONG_SEARCH)

    def test_python_exits_cleanly_while_daemon_threads_are_in_calls(self) -> None:
        for _ in range(3):
            done = python("-c", EXITING)
            self.assertEqual((done.returncode, done.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
