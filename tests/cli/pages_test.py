#!/usr/bin/env python3
"""Opens every kind of report in headless Chromium: pages_test.py WARPLINE."""

import csv
import itertools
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
    "compare examples/decode_mix.csv --hw h100 --price 2 --try b200 --try 'a100;dtype=fp8'",
    "compare examples/fleet.csv --hw h200 --sensitivity",
    "model llama3-70b",
    "model deepseek-v3 --hw h200,b200 --tp 8",
    f"block --hw h100 {LLAMA} --phase training",
    f"dropout --hw h100 {LLAMA}",
    "corun --hw h100 examples/graphs/overlap.csv",
    "moe --hw b200 --model qwen3-30b-a3b --gpus 8 --batch 64 --replication 1.5 --load zipf",
    f"{SERVE} --max-tpot 20ms --hw h100,b200",
    f"{SERVE} --concurrency 8",
    f"train --hw b200 {LLAMA} --dtype nvfp4",
    "numerics --rows 256 --columns 256",
    "validate",
    "search attention --hw b200 --q-len 4096 --heads 32 --head-dim 64",
    "sweep gemm --hw h100,b200 --m 1:8192:x2 --n 8192 --k 8192",
    "sweep gemm --hw h100 --m 1:8192:x2 --n 256:16384:x2 --k 8192",
    "sweep collective --hw h100 --gpus 8 --bytes 1KiB:1GiB:x4 --set nvlink.bandwidth=1x,2x",
    "sweep gemm --hw h100,b200 --m 64 --n 64 --k 64 --dtype bf16,nvfp4",
]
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

    def check_opening(self):
        """One sentence, a few figures and the first section all start on the first screen."""
        self.page.set_viewport_size({"width": 1000, "height": 800})
        answer = self.page.locator(".answer").all_inner_texts()
        self.assertEqual(len(answer), 1)
        self.assertRegex(answer[0], r"^((?!\. ).){20,200}\.$")
        self.assertIn(self.page.locator(".figures .large").count(), range(2, 7))
        self.assertLess(self.page.locator("section").first.bounding_box()["y"], 450)

    def test_each_kind_opens_with_its_answer_fits_the_screen_and_has_tips_and_clear_labels(self):
        for command in KINDS:
            self.open(command)
            if not command.startswith(("train", "validate")):
                with self.subTest(command=command):
                    self.check_opening()
            self.page.evaluate("document.querySelectorAll('input').forEach(box => box.click())")
            self.assertIn("warpline report " + command.split()[0], self.page.inner_text("footer"))
            self.assertNotRegex(self.page.inner_text("body"), r"\b(nan|inf|undefined)\b")
            for width, shown in ((1000, ".wide"), (375, ".narrow")):
                with self.subTest(command=command, width=width):
                    self.page.set_viewport_size({"width": width, "height": 800})
                    self.assertLessEqual(self.page.evaluate("document.body.scrollWidth"), width)
                    for chart in self.page.locator(f"{shown} svg").all():
                        for a, b in itertools.combinations(chart.evaluate(LABEL_BOXES), 2):
                            self.assertFalse(overlap(a, b), (a, b))
                    mark = self.page.locator(f"{shown} svg").first.locator("[data-tip]").last
                    mark.dispatch_event("pointermove")
                    self.assertEqual(self.page.text_content("#tip"), mark.get_attribute("data-tip"))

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
        self.assertFalse(still.locator(".save-svg").first.is_visible())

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
