"""Each function answers as its command does."""

import inspect
import json
import shlex
import unittest
from pathlib import Path
from typing import Any

import warpline
from support import GEMM, GEMM_FLAGS, TestCase, program
from warpline._functions import commands_with_functions

MEASURED = "hw,m,n,k,measured_us\n" + "".join(
    f"h100,{m},4096,4096,{15 + m / 22}\n" for m in range(64, 2048, 64)
)


def flags(keywords: dict[str, Any]) -> str:
    return " ".join(f"--{key.replace('_', '-')} {value}" for key, value in keywords.items())


class Commands(TestCase):
    def test_kernels_and_studies(self) -> None:
        llama = {"model": "llama3-8b"}
        studies: dict[str, dict[str, Any]] = {
            "gemm": {"m": 4096, "n": 8192, "k": 8192, "dtype": "fp8"},
            "attention": {"q_len": 2048, "heads": 32, "head_dim": 128, "pass": "backward"},
            "mla_decode": {"batch": 8, "kv_len": 4096, "heads": 128},
            "collective": {"gpus": 8, "bytes": "1MiB"},
            "block": {**llama, "seq_len": 2048},
            "dropout": {**llama, "seq_len": 2048},
            "moe": {"model": "mixtral-8x7b", "gpus": 8, "batch": 64, "replication": 2.0},
            "serve": {**llama, "input_len": 256, "output_len": 64, "concurrency": 8},
            "train": {**llama, "seq_len": 2048, "dp": 8},
            "numerics": {"rows": 128, "columns": 128, "features": 128},
        }
        for name, keywords in studies.items():
            with self.subTest(name):
                result = getattr(warpline, name)(hw="b200", **keywords)
                self.assert_as_command(result, f"{name} --hw b200 {flags(keywords)}")
                self.assertEqual(warpline.run(name, hw="b200", **keywords).rows, result.rows)

    def test_hardware_and_models(self) -> None:
        self.assert_as_command(warpline.hw_list(), "hw list")
        self.assert_as_command(warpline.hw_show("h100"), "hw show h100")
        self.assert_as_command(warpline.run("hw", "show", "h100"), "hw show h100")
        self.assert_as_command(warpline.model("llama3-8b"), "model llama3-8b")
        self.assert_as_command(warpline.model(model="llama3-8b"), "model llama3-8b")

    def test_corun_takes_operations_one_by_one_or_as_a_list(self) -> None:
        pair = ["gemm --m 4096 --n 4096 --k 4096", "rng --q-len 4096 --heads 32"]
        line = f"corun --hw h100 {shlex.join(pair)}"
        self.assert_as_command(warpline.corun(*pair, hw="h100"), line)
        result = warpline.corun(pair, hw="h100")
        self.assert_as_command(result, line)
        self.assertIn("traceEvents", json.loads(result.to_trace()))
        self.assertIn("digraph", result.to_graphviz())

    def test_validate_and_calibrate(self) -> None:
        Path("mine.csv").write_text(MEASURED)
        self.assert_as_command(warpline.validate(Path("mine.csv")), "validate mine.csv")
        self.assertEqual(warpline.validate("mine.csv").failures, [])
        self.assertTrue(warpline.validate("mine.csv", max_error=0.001).failures)

        warpline.calibrate("mine.csv", fit=["launch.kernel"], output=Path("python.toml"))
        program("calibrate mine.csv --fit launch.kernel -o command.toml")
        times = [
            warpline.gemm(**GEMM | {"hw": hw}).rows[0]["time_us"]
            for hw in ("python.toml", "command.toml")
        ]
        self.assertEqual(times[0], times[1])

    def test_import(self) -> None:
        kernel = {"ph": "X", "cat": "kernel", "name": "mine", "ts": 0, "dur": 5, "args": {}}
        Path("trace.json").write_text(json.dumps({"traceEvents": [kernel]}))
        result = warpline.import_("trace.json", hw="h100")
        self.assert_as_command(result, "import trace.json --hw h100")

    def test_search(self) -> None:
        shape: dict[str, Any] = {"hw": "h100", "q_len": 1024, "heads": 8, "head_dim": 64, "top": 3}
        result = warpline.search("attention", **shape)
        self.assert_as_command(result, f"search attention {flags(shape)}")

    def test_sweep(self) -> None:
        result = warpline.sweep(
            "gemm",
            hw=["h100", "b200"],
            k=(64, 128),
            m=range(1, 10, 4),
            n=64,
            set={"dram.bandwidth": ["1x", "2x"]},
        )
        self.assert_as_command(
            result,
            "sweep gemm --hw h100,b200 --k 64,128 --m 1,5,9 --n 64 --set dram.bandwidth=1x,2x",
        )

    def test_sweep_of_a_study_file(self) -> None:
        study = "examples/power_or_tensor_cores.toml"
        self.assert_as_command(warpline.sweep(study), f"sweep {study}")
        self.assert_as_command(warpline.sweep(Path(study), m=[1, 2]), f"sweep {study} --m 1,2")

    def test_report(self) -> None:
        reports = {
            "model llama3-8b --hw h100,b200": ("model", "llama3-8b"),
            "sweep gemm --hw h100,b200 --m 1:4 --n 64 --k 64": ("sweep", "gemm"),
        }
        for line, words in reports.items():
            sizes: dict[str, Any] = {"m": range(1, 5), "n": 64, "k": 64} if "gemm" in words else {}
            page = warpline.report(*words, hw=["h100", "b200"], **sizes).to_html()
            program(f"report {line} -o page.html")
            charts = Path("page.html").read_text(encoding="utf-8").count("<svg")
            self.assertEqual(page.count("<svg"), charts)

    def test_a_report_has_its_commands_rows(self) -> None:
        cases = "examples/cases.csv"
        self.assert_as_command(warpline.report("predict", cases), f"predict {cases}")
        swept = warpline.report("sweep", "gemm", **GEMM | {"m": [1, 2]})
        self.assert_as_command(swept, f"sweep gemm {GEMM_FLAGS} --m 1,2")

    def test_the_other_renderings(self) -> None:
        result = warpline.gemm(**GEMM)
        self.assertEqual(str(result) + "\n", program(f"gemm {GEMM_FLAGS}").stdout)
        self.assertEqual(result.to_json(), program(f"gemm {GEMM_FLAGS} --format json").stdout)

    def test_every_function_has_help_and_a_signature(self) -> None:
        for name, command in commands_with_functions().items():
            with self.subTest(name):
                function = getattr(warpline, name)
                self.assertIn(command.summary, function.__doc__)
                parameters = inspect.signature(function).parameters
                self.assertEqual({key.rstrip("_") for key in parameters}, set(command.parameters))
        self.assertIn("pass_", inspect.signature(warpline.attention).parameters)

    def test_the_version_is_the_programs(self) -> None:
        self.assertIn(warpline.__version__, program("--version").stdout.split())


if __name__ == "__main__":
    unittest.main()
