#!/usr/bin/env python3
"""Runs the commands that the README and the docs show: docs_test.py WARPLINE.

Each page's `sh` blocks run in order, in a folder that looks like a checkout and holds the files
that a reader is said to have. Commands that need a GPU, or that install, stand in `bash` blocks.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WARPLINE = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHARED = ROOT.parent / "shared"
# Public data stands in for the reader's files. A line that needs one that is absent is left out.
READERS_FILES = {
    "trace.json.gz": SHARED / "files/torch-trace/h100_qwen1.5_0.5b.json.gz",
    "config.json": SHARED / "files/configs/Meta-Llama-3.1-70B/config.json",
    "ncu.csv": SHARED / "files/ncu/h100_cublas_bf16_4096_raw.csv",
    "kern_sum.csv": SHARED / "files/nsys/l20_vllm_qwen3_kern_sum.csv",
}
# Made up, since only the commands are under test.
MADE_UP_FILES = {
    "shapes.csv": "kernel,m,n,k\ngemm,4096,4096,4096\n",
    "run-12345.csv": "name,launches,measured_us,op,hw,grid\nkernel,3,12.5,,h100,8x1x1\n",
    "mine.csv": "hw,m,n,k,measured_us\n"
    + "".join(f"h100,{m},4096,4096,{15 + m / 22}\n" for m in range(64, 8192, 64)),
}


def commands_in(page):
    text = page.read_text(encoding="utf-8")
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)).splitlines()
    lines += re.findall(r"`(warpline [^`]*)` prints", text)
    return [line for line in lines if line and not line.startswith("#")]


def toml_in(page):
    return re.findall(r"^```toml\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


class Docs(unittest.TestCase):
    def checkout(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        links = {"examples": ROOT / "examples", "cli": ROOT / "cli", **READERS_FILES}
        links |= {"build/warpline": WARPLINE, "scripts/run": WARPLINE}
        for name, target in links.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).symlink_to(target)
        for name, text in MADE_UP_FILES.items():
            (folder / name).write_text(text)
        (folder / "softmax.toml").write_text(toml_in(ROOT / "docs/own-kernels.md")[0])
        return folder

    def test_every_command_runs(self):
        absent = {name for name, path in READERS_FILES.items() if not path.exists()}
        count = 0
        for page in PAGES:
            folder = self.checkout()
            path = f"{folder}/build:{os.environ['PATH']}"
            for line in commands_in(page):
                words = shlex.split(line, comments=True)
                if words[0] == "scripts/test" or absent.intersection(words):
                    continue
                with self.subTest(page=page.name, line=line):
                    done = subprocess.run(
                        ["bash", "-o", "pipefail", "-c", line],
                        cwd=folder,
                        env={**os.environ, "PATH": path},
                        capture_output=True,
                        text=True,
                        check=False,
                    )
                    self.assertEqual(done.returncode, 0, done.stderr)
                count += 1
        self.assertGreater(count, 40)

    def test_every_file_that_is_shown_loads(self):
        readers = [
            "hw show shown.toml",
            "gemm --hw h100 --m 512 --n 512 --k 512 --impl shown.toml",
            "attention --hw b200 --q-len 512 --heads 8 --head-dim 64 --causal --impl shown.toml",
            "model shown.toml",
        ]
        texts = toml_in(ROOT / "docs/files.md") + toml_in(ROOT / "docs/models.md")
        folder = self.checkout()
        for text, reader in zip(texts, readers, strict=True):
            (folder / "shown.toml").write_text(text)
            done = subprocess.run(
                [WARPLINE, *reader.split()], cwd=folder, capture_output=True, text=True, check=False
            )
            self.assertEqual((done.returncode, done.stderr), (0, ""), reader)

    def test_no_command_of_the_program_hides_in_another_kind_of_block(self):
        for page in PAGES:
            shown = re.findall(r"^(?:build/)?warpline [a-z].*", page.read_text("utf-8"), re.MULTILINE)
            self.assertEqual(set(shown) - set(commands_in(page)), set(), page.name)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                with self.subTest(page=page.name, link=link):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_in(target))

    def test_every_source_path_exists(self):
        folders = "|".join(path.name for path in ROOT.glob("[a-z]*/") if path.name != "build")
        for page in PAGES:
            for path in re.findall(rf"`((?:{folders})/[\w./-]*\w/?)`", page.read_text("utf-8")):
                with self.subTest(page=page.name, path=path):
                    self.assertTrue((ROOT / path).exists())


if __name__ == "__main__":
    unittest.main()
