"""How a result shows itself."""

import html
import re
import sys
import unittest
from unittest import mock

import warpline
from support import GEMM, TestCase


class Results(TestCase):
    def test_cells_have_types(self) -> None:
        row = warpline.gemm(**GEMM).rows[0]
        kinds = [type(row[column]) for column in ("m", "time_us", "limiter", "validated", "name")]
        self.assertEqual(kinds, [int, float, str, bool, type(None)])

    def test_notes_and_evidence(self) -> None:
        result = warpline.gemm(hw="h100", m=4, n=4, k=4)
        self.assertTrue(result.notes)
        self.assertTrue(result.evidence)

    def test_a_study_passes_on_the_notes_of_its_kernels(self) -> None:
        case = {"hw": "h200", "model": "deepseek-v3", "tp": 8, "kv_dtype": "fp8"}
        case |= {"input_len": 8192, "output_len": 1024, "concurrency": 64}
        notes = warpline.serve(**case).notes
        self.assertTrue(any("FP8" in note.upper() for note in notes), notes)
        self.assertIn(notes[0], warpline.predict([{"op": "serve", **case}]).notes[0])

    def test_pandas(self) -> None:
        result = warpline.sweep("gemm", **GEMM | {"m": [1, 2]})
        frame = result.to_pandas()
        self.assertEqual(list(frame.columns), result.columns)
        self.assertEqual(list(frame["time_us"]), [row["time_us"] for row in result.rows])

    def test_without_pandas(self) -> None:
        with mock.patch.dict(sys.modules, pandas=None):
            result = warpline.predict([{"op": "gemm", **GEMM}])
            self.assertRaisesRegex(ImportError, "pip install pandas", result.to_pandas)

    def test_a_notebook_gets_the_page_in_a_sandbox(self) -> None:
        result = warpline.gemm(**GEMM, name='"><b>')
        frame = re.fullmatch(r'<iframe ([^<>]*) srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
        assert frame
        self.assertIn('sandbox="allow-scripts allow-downloads"', frame[1])
        self.assertEqual(html.unescape(frame[2]), result.to_html())

    def test_a_result_with_no_page_still_shows(self) -> None:
        self.assertIn("h100", warpline.hw_list()._repr_html_())
        self.assertRaises(warpline.InputError, warpline.hw_list().to_trace)

    def test_only_a_small_result_shows_in_full(self) -> None:
        small = warpline.gemm(**GEMM)
        self.assertEqual(repr(small), str(small))
        longer = warpline.sweep("gemm", **GEMM | {"m": range(1, 500)})
        self.assertLess(repr(longer).count("\n"), 250)
        huge = warpline.sweep("gemm", **GEMM | {"m": range(1, 5001)}, name="<b>")
        self.assertLess(len(repr(huge)), 100)
        self.assertIn("of 5000 rows", huge._repr_html_())
        self.assertNotIn("<b>", huge._repr_html_())


if __name__ == "__main__":
    unittest.main()
