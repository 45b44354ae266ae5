"""What the module's tests share. CTest sets PYTHONPATH, and WARPLINE to the program's path."""

import csv
import io
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import warpline

ROOT = Path(__file__).resolve().parents[2]
GEMM: dict[str, Any] = {"hw": "h100", "m": 64, "n": 4096, "k": 4096}
GEMM_FLAGS = "--hw h100 --m 64 --n 4096 --k 4096"


def program(line: str, given: str = "") -> subprocess.CompletedProcess[str]:
    words = [os.environ["WARPLINE"], *shlex.split(line)]
    return subprocess.run(words, input=given, capture_output=True, text=True, check=False)


def python(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, check=False, timeout=200
    )


def reads_as(text: str, cell: object) -> bool:
    if cell is None:
        return text == ""
    if isinstance(cell, bool):
        return text == str(cell).lower()
    return float(text) == cell if isinstance(cell, int | float) else text == cell


class TestCase(unittest.TestCase):
    """Each test runs in a folder of its own, which has a link to examples/."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        Path("examples").symlink_to(ROOT / "examples")

    def assert_as_command(self, result: warpline.Result, line: str) -> None:
        done = program(line + " --format csv")
        self.assertEqual(done.returncode, 0, done.stderr)
        header, *rows = csv.reader(io.StringIO(done.stdout))
        self.assertEqual(result.columns, header)
        self.assertIsInstance(result.rows, list)
        for row, texts in zip(result.rows, rows, strict=True):
            for (column, cell), text in zip(row.items(), texts, strict=True):
                self.assertTrue(reads_as(text, cell), f"{column} is {cell!r}, not {text}")
        self.assertEqual(result.to_csv(), done.stdout)

    @contextmanager
    def refused(self, key: str | None, message: str = "") -> Iterator[None]:
        with self.assertRaisesRegex(warpline.InputError, message or key or "") as caught:
            yield
        self.assertEqual(caught.exception.key, key)
