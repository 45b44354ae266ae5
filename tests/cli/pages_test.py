#!/usr/bin/env python3
"""Opens every kind of report in headless Chromium: pages_test.py WARPLINE."""

import csv
import itertools
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as xml
from pathlib import Path

try:
    from playwright.sync_api import sync_playwright
except ImportError:
    sys.exit(77)

CHROMIUM = shutil.which("chromium") or sys.exit(77)
WARPLINE = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[2]
LLAMA = "--model llama3-8b --seq-len 8192"
SERVE = "serve --hw h200 --model llama3-8b --input-len 512 --output-len 128"
KINDS = [
    "gemm --hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8",
    "attention --hw a100,h100,b300 --q-len 8192 --heads 32 --head-dim 128",
    "model llama3-8b --set dram.bandwidth=2x",
    "collective --hw h100 --gpus 8 --bytes 64MiB",
    "predict examples/cases.csv",
    "predict examples/studies.csv",
    "predict {trace} --hw b200",
    "predict {trace} --hw h100,b200 --step",
    "import {trace}",
    "compare examples/decode_mix.csv --hw h100 --price 2 --try b200 --try 'a100;dtype=fp8'",
    "compare examples/fleet.csv --hw h200 --sensitivity",
    "model llama3-70b",
    "model deepseek-v3 --hw h200,b200 --tp 8",
    f"block --hw h100 {LLAMA} --phase training",
    f"block --hw h100 {LLAMA} --phase training --streams 2",
    f"dropout --hw h100 {LLAMA}",
    "corun --hw h100 examples/graphs/overlap.csv",
    "moe --hw b200 --model qwen3-30b-a3b --gpus 8 --batch 64 --replication 1.5 --load zipf",
    f"{SERVE} --max-tpot 20ms --hw h100,b200",
    f"{SERVE} --concurrency 8",
    f"{SERVE} --arrival-rate 20",
    f"train --hw b200 {LLAMA} --dtype nvfp4",
    f"train --hw h100,b200 {LLAMA} --pp 4 --dp 2 --batch 16 --micro-batch 1",
    f"search train --hw h100 {LLAMA} --gpus 8 --batch 8",
    "numerics --rows 256 --columns 256",
    "validate",
    "validate {runs}",
    "validate {steps}",
    "search gemm --hw h100 --m 64 --n 8192 --k 8192",
    "search attention --hw b200 --q-len 4096 --heads 32 --head-dim 64",
    "sweep gemm --hw h100,b200 --m 1:8192:x2 --n 8192 --k 8192",
    "sweep gemm --hw h100 --m 1:8192:x2 --n 256:16384:x2 --k 8192",
    "sweep collective --hw h100 --gpus 8 --bytes 1KiB:1GiB:x4 --set nvlink.bandwidth=1x,2x",
    "sweep gemm --hw h100,b200 --m 64 --n 64 --k 64 --dtype bf16,nvfp4",
    "sweep --study examples/dropout_rounds.toml",
]
# The times in these files are made up.
RUNS = """model,hw,engine,input_len,output_len,concurrency,measured_tpot_ms,measured_ttft_ms
llama3-8b,h100,vllm,512,128,4,8,30
llama3-8b,h100,vllm,512,128,32,12,60
"""
STEPS = """model,hw,framework,seq_len,batch,dp,zero,measured_step_ms
llama3-8b,h100,megatron,4096,8,8,1,450
llama3-8b,b200,megatron,4096,8,8,1,230
"""
HOSTILE = [
    "</script><script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    "=1+1",
    "]]><!-- & 'é' \\",
]
LABEL_BOXES = """svg => [...svg.querySelectorAll('.label')].map(label => {
  const {left, top, right, bottom} = label.getBoundingClientRect();
  return {text: label.textContent, left, top: top + 1, right, bottom: bottom - 1};
})"""

TEXT_OUTSIDE = """svg => {
  const frame = svg.getBoundingClientRect();
  return [...svg.querySelectorAll('text')].filter(text => {
    const {left, top, right, bottom} = text.getBoundingClientRect();
    return Math.max(frame.left - left, frame.top - top, right - frame.right, bottom - frame.bottom) > 2;
  }).map(text => text.textContent);
}"""


def trace_of_gemms(sizes):
    """A PyTorch trace with one square GEMM of each size."""
    events = []
    for number, size in enumerate(sizes, 1):
        shapes = {"Input Dims": [[size, size]] * 2, "Input type": ["c10::BFloat16"] * 2}
        link = {"correlation": number, "device": 0, "stream": 7}
        for kind, name, start, length, details in (
            ("cpu_op", "aten::mm", 0, 20, shapes),
            ("cuda_runtime", "cudaLaunchKernel", 5, 5, link),
            ("kernel", f"gemm_{size}", 30, size // 20, link),
        ):
            times = {"ts": 300 * number + start, "dur": length}
            events.append(
                {"ph": "X", "cat": kind, "name": name, "pid": 1, "tid": 1, **times, "args": details}
            )
    gpu = {"id": 0, "name": "NVIDIA H100 80GB HBM3"}
    return json.dumps({"deviceProperties": [gpu], "traceEvents": events})


def help_of(*words):
    return subprocess.check_output([WARPLINE, *words, "--help"], text=True)


def every_kind():
    """KINDS, and the first example of each command that has a page and is not among them."""
    commands = re.findall(r"^  (\w+)  ", help_of("report"), re.MULTILINE)
    assert "collective" in commands, commands
    rest = sorted(set(commands) - {kind.split()[0] for kind in KINDS})
    return KINDS + [re.findall(r"Examples:\s+warpline (.*)", help_of(name))[0] for name in rest]


def overlap(a, b):
    across = a["left"] < b["right"] and b["left"] < a["right"]
    return across and a["top"] < b["bottom"] and b["top"] < a["bottom"]


class Pages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=CHROMIUM)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.browser.new_page(viewport={"width": 1000, "height": 800})
        self.addCleanup(self.page.close)
        self.complaints = []
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("request", self.note_request)

    def tearDown(self):
        self.assertEqual(self.complaints, [])

    def note_request(self, request):
        if not request.is_navigation_request():
            self.complaints.append(request.url)

    def open(self, command):
        path = self.folder / "page.html"
        words = [WARPLINE, "report", *shlex.split(command), "-o", path]
        done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.page.goto(path.as_uri())

    def open_cases(self, rows):
        path = self.folder / "cases.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("name", "m", "n", "k"), *rows])
        self.open(f"predict {path} --hw h100")

    def saved(self, button):
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path()).read_text(encoding="utf-8")

    def sort_by(self, heading):
        """The column's cells, after a click on its heading."""
        header = self.page.locator("th", has_text=heading).last
        header.click()
        place = header.evaluate("th => th.cellIndex") + 1
        return self.page.locator(f"td:nth-child({place})").all_inner_texts()

    def check_opening(self, command):
        """One sentence, a few figures and the first section all start on the first screen."""
        answer = self.page.locator(".answer").all_inner_texts()
        self.assertEqual(len(answer), 1)
        self.assertRegex(answer[0], r"^((?!\. ).){20,200}\.$")
        self.assertIn(self.page.locator(".figures .large").count(), range(2, 7))
        self.assertLess(self.page.locator("section").first.bounding_box()["y"], 500)
        self.assertIn("warpline report " + command.split()[0], self.page.inner_text("footer"))
        self.assertNotRegex(self.page.inner_text("body"), r"\b(nan|inf|undefined)\b")

    def check_without_scripts(self, still):
        """All of the charts and tables are there, and no button that would do nothing."""
        still.goto(self.page.url)
        for selector in (".wide svg", "td"):
            self.assertEqual(
                still.locator(f"{selector}:visible").count(), self.page.locator(selector).count()
            )
        self.assertEqual(still.locator(".heading button:visible, .more:enabled").count(), 0)

    def check_saving(self):
        for section in self.page.locator("section.figure").all()[:1]:
            chart = xml.fromstring(self.saved(section.locator(".save-svg")))
            self.assertIn(section.locator("h2").inner_text(), list(chart.itertext()))
            header, *rows = csv.reader(self.saved(section.locator(".save-csv")).splitlines())
            self.assertEqual({len(row) for row in rows}, {len(header)})

    def check_layout(self, width, shown):
        """Nothing is wider than the screen or cut off, labels are apart, and marks have tips."""
        self.page.set_viewport_size({"width": width, "height": 800})
        self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), width)
        charts = self.page.locator(f"{shown} svg").all()
        for chart in charts:
            self.assertEqual(chart.evaluate(TEXT_OUTSIDE), [])
            for a, b in itertools.combinations(chart.evaluate(LABEL_BOXES), 2):
                self.assertFalse(overlap(a, b), (a, b))
        for chart in charts[:1]:
            mark = chart.locator("[data-tip]").last
            mark.dispatch_event("pointermove")
            self.assertEqual(self.page.text_content("#tip"), mark.get_attribute("data-tip"))

    def test_every_kind_of_page(self):
        inputs = {"trace": trace_of_gemms([1024, 4096, 2048]), "runs": RUNS, "steps": STEPS}
        paths = {name: self.folder / name for name in inputs}
        for name, text in inputs.items():
            paths[name].write_text(text)
        still = self.browser.new_page(java_script_enabled=False)
        self.addCleanup(still.close)
        for command in every_kind():
            with self.subTest(command=command):
                self.page.set_viewport_size({"width": 1000, "height": 800})
                self.open(command.format(**paths))
                self.check_opening(command)
                self.check_without_scripts(still)
                self.check_saving()
                self.page.evaluate("document.querySelectorAll('input').forEach(box => box.click())")
                self.check_layout(1000, ".wide")
                self.check_layout(375, ".narrow")

    def test_with_scripts_off_the_chart_shows_and_so_do_other_ceilings_on_request(self):
        self.open(KINDS[0])
        still = self.browser.new_page(java_script_enabled=False)
        self.addCleanup(still.close)
        still.goto(self.page.url)
        chart = still.locator(".wide svg").first
        self.assertTrue(chart.get_by_text("FP8 1979").is_visible())
        self.assertFalse(chart.get_by_text("BF16 989").is_visible())
        still.get_by_label("Show the ceilings that do not bind").check()
        self.assertTrue(chart.get_by_text("BF16 989").is_visible())

    def test_a_saved_roofline_has_the_ceilings_that_were_shown(self):
        self.open(KINDS[0])
        for is_checked, display in ((False, "none"), (True, None)):
            self.page.locator("input").set_checked(is_checked)
            chart = xml.fromstring(self.saved(self.page.locator(".save-svg").first))
            self.assertEqual(chart.find(".//{*}g[@class='extra']").get("display"), display)

    def test_a_table_keeps_its_units_when_sorted_and_saves_those_of_its_columns(self):
        self.open("sweep gemm --hw h100 --m 64 --n 8192 --k 8192 --set dram.bandwidth=2TB/s,4TB/s")
        before = self.page.locator("td").all_inner_texts()
        self.assertEqual(self.sort_by("dram.bandwidth (TB/s)"), ["4", "2"])
        self.assertCountEqual(self.page.locator("td").all_inner_texts(), before)
        rows = csv.DictReader(self.saved(self.page.locator(".save-csv").first).splitlines())
        self.assertEqual([float(row["dram.bandwidth_bytes_per_s"]) for row in rows], [2e12, 4e12])

    def test_sizes_far_apart_each_keep_their_own_unit_when_sorted(self):
        self.open("sweep collective --hw h100 --gpus 8 --bytes 512,1GiB,4MiB,64KiB")
        before = self.page.locator("td").all_inner_texts()
        self.assertEqual(self.sort_by("size"), ["1 GiB", "4 MiB", "64 KiB", "512 B"])
        self.assertCountEqual(self.page.locator("td").all_inner_texts(), before)

    def test_hovering_over_a_dot_shows_its_details(self):
        self.open(KINDS[0])
        self.page.hover(".wide circle[data-tip]")
        self.assertRegex(self.page.inner_text("#tip"), r"4096 x 8192 x 8192 fp8[\s\S]*Limited by")
        self.page.hover("h1")
        self.assertFalse(self.page.is_visible("#tip"))

    def test_a_table_sorts_numbers_as_numbers_both_ways(self):
        self.open_cases([(f"case {m}", m, 8192, 8192) for m in (512, 16, 65536, 4096)])
        falling = [float(cell) for cell in self.sort_by("time (")]
        self.assertEqual(falling, sorted(falling, reverse=True))
        self.assertEqual([float(cell) for cell in self.sort_by("time (")], falling[::-1])
        self.assertEqual(self.sort_by("name"), ["case 16", "case 512", "case 4096", "case 65536"])

    def test_the_colours_follow_the_readers_scheme_but_paper_is_white(self):
        self.open(KINDS[0])
        for media, scheme, is_white in (
            ("screen", "light", True),
            ("screen", "dark", False),
            ("print", "dark", True),
        ):
            self.page.emulate_media(media=media, color_scheme=scheme)
            colour = self.page.evaluate("getComputedStyle(document.body).backgroundColor")
            self.assertEqual(colour == "rgb(255, 255, 255)", is_white, (media, scheme))

    def test_names_stay_text_on_the_page_and_in_what_it_saves(self):
        self.open_cases([(name, 16 << 3 * i, 4096, 4096) for i, name in enumerate(HOSTILE)])
        self.assertCountEqual(self.sort_by("name"), HOSTILE)
        self.assertIsNone(self.page.evaluate("window.ran"))
        self.assertEqual(self.page.locator("img").count(), 0)
        rows = csv.DictReader(self.saved(self.page.locator(".save-csv").last).splitlines())
        expected = ["'=1+1" if name == "=1+1" else name for name in HOSTILE]
        self.assertCountEqual([row["name"] for row in rows], expected)
        chart = xml.fromstring(self.saved(self.page.locator(".save-svg").first))
        self.assertIn("=1+1", " ".join(chart.itertext()))
        self.assertIn("Roofline: h100", list(chart.itertext()))
        self.assertEqual(chart.findall(".//{*}script"), [])

    def test_a_hundred_thousand_points_make_a_small_document_that_sorts_them_all(self):
        sizes = itertools.product(range(8, 8001, 8), range(128, 12801, 128))
        self.open_cases([(f"{m} by {n}", m, n, 4096) for m, n in sizes])
        self.assertLess(self.page.locator("*").count(), 15_000)
        self.assertEqual(self.sort_by("name")[:2], ["8 by 128", "8 by 256"])
        self.page.click(".more")
        self.assertIn("150 of 100000 rows", self.page.inner_text(".more"))


if __name__ == "__main__":
    unittest.main()
