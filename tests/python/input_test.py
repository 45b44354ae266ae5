"""The values that Python may give, and what becomes of bad ones."""

import datetime
import itertools
import math
import os
import pickle
import unittest
import warnings
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import warpline
from support import GEMM, GEMM_FLAGS, TestCase, program

CASE = {"op": "gemm", **GEMM}


def gemm(**changes: Any) -> warpline.Result:
    return warpline.gemm(**GEMM | changes)


def swept(column: str, axis: Any) -> list[Any]:
    return [row[column] for row in warpline.sweep("gemm", **GEMM | {column: axis}).rows]


class Values(TestCase):
    def test_a_count_may_be_any_whole_number(self) -> None:
        exact = (Fraction(128, 2), Decimal(64))
        for m in (64.0, "64", np.int32(64), np.float32(64), np.array(64), *exact):
            self.assertEqual(gemm(m=m).rows, gemm().rows, repr(m))

    def test_flags(self) -> None:
        self.assertIs(gemm(sustained=np.True_).rows[0]["sustained"], True)
        self.assertIs(gemm(sustained=False).rows[0]["sustained"], False)

    def test_a_missing_value_is_the_default(self) -> None:
        for missing in (None, math.nan, np.float32("nan"), pd.NA, np.ma.masked):
            self.assertEqual(gemm(dtype=missing, set={"sm.count": missing}).rows, gemm().rows)

    def test_a_float_keeps_every_digit(self) -> None:
        with self.refused("m", r"64\.00000000000001"):
            gemm(m=np.float64(64.00000000000001))

    def test_settings(self) -> None:
        line = f"gemm {GEMM_FLAGS} --set dram.bandwidth=2x --set sm.count=100"
        for settings in (
            {"dram.bandwidth": "2x", "sm.count": np.int64(100)},
            {"dram": {"bandwidth": "2x"}, "sm": {"count": 100.0}},
            ["dram.bandwidth=2x", "sm.count=100"],
            pd.Series({"dram.bandwidth": "2x", "sm.count": 100}),
        ):
            result = gemm(set=settings)
            self.assert_as_command(result, line)
            row = warpline.predict([CASE | {"set": settings}]).rows[0]
            self.assertEqual(row["time_us"], result.rows[0]["time_us"])

    def test_a_setting_lasts_for_one_call(self) -> None:
        expected = gemm(set={"sm.count": 100}).rows
        kept = gemm(set={"sm.count": 100})
        gemm(hw="b200", set={"dram.bandwidth": "2x"})
        self.assertEqual(gemm(set={"sm.count": 100}).rows, expected)
        self.assertEqual(str(kept) + "\n", program(f"gemm {GEMM_FLAGS} --set sm.count=100").stdout)
        shown = warpline.hw_show("h100", set={"sm.count": 100})
        self.assert_as_command(shown, "hw show h100 --set sm.count=100")

    def test_a_reserved_word_takes_an_underscore(self) -> None:
        shape = {"hw": "h100", "q_len": 512, "heads": 8, "head_dim": 64, "pass_": "backward"}
        row = warpline.attention(**shape).rows[0]
        self.assertEqual(row["pass"], "backward")
        self.assertEqual(warpline.predict([shape]).rows[0]["time_us"], row["time_us"])

    def test_lists(self) -> None:
        self.assertEqual(gemm(m=None, group_m=np.array([40, 7])).rows[0]["group_m"], "40+7")
        rows = warpline.sweep("gemm", hw="h100", group_m=[[4, 3], [2, 1]], n=64, k=64).rows
        self.assertEqual([row["group_m"] for row in rows], ["4+3", "2+1"])
        policies = ["eplb", "metro"]
        rows = warpline.moe(hw="b200", model="mixtral-8x7b", gpus=8, batch=8, policy=policies).rows
        self.assertEqual([row["policy"] for row in rows], policies)

    def test_axes(self) -> None:
        for axis in (range(1, 9, 3), range(9, 0, -4), range(5, 6), (3, 1), np.arange(1.0, 4.0)):
            self.assertEqual(swept("m", axis), list(axis))
        self.assertEqual(swept("m", (2**i for i in range(3))), [1, 2, 4])
        self.assertEqual(swept("m", [range(1, 3), "8:16:x2"]), [1, 2, 8, 16])

    def test_a_range_is_not_expanded(self) -> None:
        result = warpline.sweep("gemm", **GEMM | {"m": range(1, 2_000_001)}, shard="1/100000")
        self.assertEqual([row["m"] for row in result.rows], list(range(1, 21)))


class Cases(TestCase):
    def test_a_path(self) -> None:
        result = warpline.predict(Path("examples/cases.csv"), hw="b200")
        self.assert_as_command(result, "predict examples/cases.csv --hw b200")

    def test_a_dataframe_with_empty_cells(self) -> None:
        expected = warpline.predict("examples/cases.csv").rows
        frame = pd.read_csv("examples/cases.csv")
        self.assertEqual(warpline.predict(frame).rows, expected)
        self.assertEqual(warpline.predict(frame.convert_dtypes()).rows, expected)

    def test_a_dataframe_in_which_only_some_rows_have_settings(self) -> None:
        settings = {"dram.bandwidth": "2x"}
        frame = pd.DataFrame([CASE, CASE | {"set": settings}])
        expected = [gemm().rows[0]["time_us"], gemm(set=settings).rows[0]["time_us"]]
        self.assertEqual([row["time_us"] for row in warpline.predict(frame).rows], expected)
        self.assertEqual(warpline.predict(frame.iloc[1]).rows[0]["time_us"], expected[1])

    def test_kernels_and_studies_together(self) -> None:
        server = {"hw": "h200", "model": "llama3-8b", "input_len": 128, "output_len": 16}
        served = warpline.serve(**server, concurrency=4).rows
        cases = [CASE, {"op": "serve", **server, "concurrency": 4}]
        result = warpline.predict(cases)
        self.assertEqual(result.rows[0]["time_us"], gemm().rows[0]["time_us"])
        self.assertEqual(result.rows[1]["tpot_ms"], served[0]["tpot_ms"])
        pd.DataFrame(cases).to_csv("cases.csv", index=False)
        self.assertEqual(warpline.predict("cases.csv").rows, result.rows)

        again = warpline.predict(served)
        self.assertEqual((again.rows[0]["tpot_ms"], again.warnings), (served[0]["tpot_ms"], []))

    def test_dicts_with_settings_and_lists(self) -> None:
        changes: list[Any] = [{"set": {"dram.bandwidth": "2x"}}, {"m": None, "group_m": [40, 7]}]
        rows = warpline.predict(CASE | change for change in changes).rows
        expected = [gemm(**change).rows[0]["time_us"] for change in changes]
        self.assertEqual([row["time_us"] for row in rows], expected)

    def test_the_callers_own_columns_keep_their_values(self) -> None:
        own = {"id": 7, "Day": datetime.date(2020, 1, 2), "tags": ["a", 1], "code": " 007"}
        own |= {"broken": "\ud800\0", "words": "é 漢字"}
        row = warpline.predict([CASE | own | {"time_us": 1.5}]).rows[0]
        self.assertEqual({key: row[key] for key in own}, own)
        self.assertEqual(row["input_time_us"], 1.5)
        self.assertEqual(row["time_us"], gemm().rows[0]["time_us"])

    def test_no_cases(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for result in (warpline.predict([]), warpline.predict(pd.DataFrame())):
                self.assertEqual(result.rows, [])
                self.assertIn("time_us", result.columns)

    def test_validate_takes_them_too(self) -> None:
        self.assertEqual(warpline.validate([CASE | {"measured_us": 20}]).rows[0]["rows"], 1)

    def test_a_bad_case_is_named(self) -> None:
        with self.refused("m", "line 2"):
            warpline.predict([CASE, CASE | {"m": -1}])
        with self.refused("m", "case 2: m"):
            warpline.predict([CASE, CASE | {"m": object()}])
        for text in ("h100\0", "\ud800"):
            with self.refused("hw", "case 1: hw: .* not valid text"):
                warpline.predict([CASE | {"hw": text}])
        with self.refused("tp", "line 1: tp '3'"):
            warpline.predict([{"op": "block", "model": "llama3-8b", "seq_len": 8}], hw="h100", tp=3)
        with self.refused(None, "case 1: .*dict"):
            warpline.run("predict", [7])

    def test_a_case_that_holds_itself(self) -> None:
        loop: list[Any] = []
        loop.append(loop)
        with self.refused("m"):
            warpline.predict([CASE | {"m": loop}])


class BadInput(TestCase):
    def test_the_message_is_the_commands(self) -> None:
        with self.assertRaises(ValueError) as caught:
            gemm(dtype="fp7")
        error = pickle.loads(pickle.dumps(caught.exception))  # as from a pool of processes
        self.assertIsInstance(error, warpline.InputError)
        self.assertEqual(error.key, "dtype")
        self.assertEqual(f"warpline: {error}\n", program(f"gemm {GEMM_FLAGS} --dtype fp7").stderr)

    def test_an_unknown_name_gets_the_nearest(self) -> None:
        for value in ("fp8", None):
            with self.refused("dtpye", "did you mean 'dtype'"):
                gemm(dtpye=value)
        for words in (["gem"], ["sweep gem"], ["sweep", "gem"], ["modle", "llama3-8b"]):
            with self.assertRaisesRegex(warpline.InputError, "did you mean") as caught:
                warpline.run(*words)
            self.assertEqual(f"warpline: {caught.exception}\n", program(" ".join(words)).stderr)

    def test_a_group_of_commands_lists_them(self) -> None:
        self.assertRaisesRegex(warpline.InputError, "needs a command: list", warpline.run, "hw")

    def test_the_key_names_the_parameter(self) -> None:
        for key, value in {"hw": "h10", "impl": "fastest", "k": None, "set": 5}.items():
            with self.refused(key):
                gemm(**{key: value})
        with self.refused("shard"):
            warpline.sweep("gemm", **GEMM, shard="5/4")
        with self.refused("output"):
            warpline.report("gemm", **GEMM, output="page.pdf")

    def test_an_empty_list_of_files_is_not_the_built_in_figures(self) -> None:
        for files in ([], Path().glob("*.csv"), pd.DataFrame()):
            with self.refused("files", "empty"):
                warpline.validate(files)

    def test_values_that_mean_nothing(self) -> None:
        values: list[Any] = [object(), b"64", {"a": 1}, {64}, 1j, [], range(0), [None], [[1]], ""]
        values += [-1, 0.5, True, math.inf, 10**30, 10**5000, "6\0", "\ud800", np.ones((2, 2))]
        for index, value in enumerate(values):
            with self.subTest(index), self.refused("m"):
                gemm(m=value)
        with self.refused("set", "sm.count"):
            gemm(set={"sm.count": object()})
        with self.refused("m", "at most"):
            swept("m", itertools.repeat(1))

    def test_misplaced_arguments(self) -> None:
        self.assertRaisesRegex(warpline.InputError, "keyword", warpline.gemm, "h100")
        self.assertRaisesRegex(warpline.InputError, "twice", warpline.model, "a", model="b")
        self.assertRaises(warpline.InputError, warpline.model)
        self.assertRaises(warpline.InputError, warpline.run, None)
        self.assertRaises(warpline.InputError, warpline.sweep, 7)

    def test_a_file_whose_name_is_not_utf8(self) -> None:
        path = Path(os.fsdecode(b"caf\xe9.toml"))
        self.assertRaisesRegex(warpline.InputError, "caf", gemm, hw=path)
        path.write_text('inherits = "h100"\n')
        result = gemm(hw=path)
        self.assertEqual(result.rows[0]["time_us"], gemm().rows[0]["time_us"])
        for text in (repr(result), repr(result.rows), result.to_csv(), result.to_json()):
            text.encode()

    def test_a_file_that_cannot_be_written(self) -> None:
        with self.assertRaisesRegex((warpline.InputError, OSError), "nowhere"):
            warpline.calibrate([CASE | {"m": m, "measured_us": 20} for m in range(1, 30)],
                               fit="launch.kernel", output="nowhere/mine.toml")  # fmt: skip

    def test_a_doubt_is_a_warning_at_the_callers_line(self) -> None:
        with self.assertWarns(warpline.InputWarning) as caught:
            result = warpline.run("predict", [CASE | {"dtpye": "fp8"}])
        self.assertEqual(result.warnings, [str(caught.warning)])
        self.assertEqual(caught.filename, __file__)


if __name__ == "__main__":
    unittest.main()
