#!/usr/bin/env python3
"""Gives the program the inputs that release 0.1 misread: faults_test.py WARPLINE.

They are in tests/faults. Those of expert loads are in tests/workloads/dumps, for LoadDump's tests.
"""

import csv
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WARPLINE = Path(sys.argv.pop(1)).resolve()
FAULTS = Path(__file__).resolve().parents[1] / "faults"

# Unless it says otherwise, a config has 4 layers of these sizes, in parameters.
ATTENTION, FFN, EMBEDDINGS = 2_621_440, 6_291_456, 2_048_000
LINEAR = 4 * (ATTENTION + FFN)
SERVE = "serve --hw h100 --input-len 128 --output-len 128 --concurrency 8 --model "


def run(command):
    words = [WARPLINE, *command.split()]
    return subprocess.run(words, cwd=FAULTS, capture_output=True, text=True, check=False)


class Answer:
    def __init__(self, command):
        done = run(command + " --format csv")
        assert done.returncode == 0, f"{command}: {done.stderr}"
        self.rows = list(csv.DictReader(done.stdout.splitlines()))
        self.warnings = done.stderr

    def column(self, name):
        return [row[name] for row in self.rows]

    def number(self, name):
        return float(self.rows[0][name])


def time_of(command):
    return Answer(command).number("time_us")


class Faults(unittest.TestCase):
    def expect(self, command, **cells):
        answer = Answer(command)
        wanted = {name: str(value) for name, value in cells.items()}
        self.assertEqual({name: answer.rows[0][name] for name in cells}, wanted, command)
        return answer

    def expect_refused(self, command, cause):
        done = run(command)
        self.assertEqual((done.returncode, done.stdout), (2, ""), command)
        self.assertIn(cause, done.stderr)

    def test_keys_that_change_the_layers_are_read_or_refused(self):
        self.expect("model hybrid-swa-pattern", parameters=38_748_160, kv_bytes_per_token=6144)
        self.expect("model step-moe-keys", parameters=53_444_608)
        self.expect("model dense-width-key", parameters=62_881_792)
        self.expect("model mlp-layer-types", parameters=98_828_288)
        self.expect_refused("model attention-experts", "'jetmoe' is not modelled")
        block = "block --hw h100 --seq-len 32K --model sparse-attention-ignored"
        self.assertIn("sparse_attention", Answer(block).column("op"))
        self.expect("model encoder-as-decoder", kv_bytes_per_token=0, rope="false")
        self.expect_refused(SERVE + "encoder-as-decoder", "is an encoder")

    def test_omitted_keys_have_their_familys_defaults(self):
        for family, size in {"gemma2": 8192, "qwen3_moe": 8192, "glm4": 4096}.items():
            self.expect(f"model omitted-kv-heads/{family}.json", kv_bytes_per_token=size)
        for family, window, global_layers in [
            ("gpt_oss", 128, "1+3+5+7+9+11"),
            ("gemma2", 4096, "1+3+5+7+9+11"),
            ("cohere2", 4096, "3+7+11"),
            ("olmo3", 4096, "3+7+11"),
            ("gemma3_text", 4096, "5+11"),
            ("mistral", 4096, ""),
        ]:
            command = f"model omitted-window/{family}.json"
            self.expect(command, window=window, global_layers=global_layers)
        for family in ("cohere2", "olmo3"):
            self.expect(f"model omitted-global-layers/{family}.json", global_layers="3+7")
        for family in ("exaone4", "olmo3"):
            self.expect(f"model qk-norm/{family}.json", qk_norm="true")
        self.expect("model gated-gelu", parameters=LINEAR + EMBEDDINGS // 2)

    def test_a_config_is_judged_by_its_values(self):
        self.expect("model attn-type-list-full", parameters=LINEAR + EMBEDDINGS)
        for file in ("config", "same_with_pattern"):
            command = f"model layers-block-type/{file}.json"
            self.expect(command, parameters=20_443_136, kv_bytes_per_token=1024)

    def test_a_checkpoint_is_sized_as_it_is_stored(self):
        routers = 65_536
        for model, layer_bytes in {
            "awq": LINEAR * (0.5 + 2.5 / 128),
            "nested-int4": LINEAR * (0.5 + 2 / 32),
            "int8": LINEAR,
            "mixed-precision --hw b200": 4 * ATTENTION + 32 * FFN * 9 / 16 + routers,
            "weight-only-4bit": 8 * ATTENTION + 32 * FFN * 17 / 32 + routers,
        }.items():
            right = (layer_bytes + 2 * EMBEDDINGS) / 1e9
            self.assertAlmostEqual(Answer(SERVE + model).number("weights_gb") / right, 1, 2, model)

    def test_a_split_of_a_block_of_scales_gets_a_warning(self):
        for flags, warns in {"--tp 4": True, "--tp 2": False, "--tp 4 --ep 4": False}.items():
            warnings = Answer(f"{SERVE}fp8-block-tp-split {flags}").warnings
            self.assertEqual("no multiple of the 128" in warnings, warns, flags)

    def test_a_column_that_is_not_read_is_named_and_its_rows_are_not_validated(self):
        for column in ("gemm_dtype", "mask", "direction"):
            answer = self.expect(f"predict telling-column/{column}.csv", validated="false")
            self.assertIn(f"takes no {column}", answer.warnings)
        answer = self.expect("predict other-operations-column/cases.csv", validated="false")
        self.assertIn("did you mean 'kv_dtype'", answer.warnings)
        self.assertFalse(
            json.loads(run("predict unused-but-validated/cases.jsonl").stdout)["validated"]
        )

    def test_a_name_may_start_with_a_hash(self):
        self.assertEqual(Answer("predict hash-name/cases.csv").column("name"), ["# 1", "#2"])

    def test_a_total_time_is_divided_by_its_calls(self):
        self.expect("validate --rows total-time/times.csv", measured_us=200)

    def test_a_collective_runs_on_the_links_that_its_file_states(self):
        network_bytes_per_us = 50e3
        for file, sent in {
            "nccl-two-hosts/one_a_host.log": 2**31,
            "nccl-two-hosts/four_a_host.log": 2**31,
            "trace-strided-ranks/trace.json": 2 * 7 / 8 * 2**28,
        }.items():
            ratio = time_of("predict " + file) / (sent / network_bytes_per_us)
            self.assertTrue(1 <= ratio < 1.1, f"{file}: {ratio}")
        uneven = self.expect("predict trace-uneven-all-to-all/trace.json", validated="false")
        self.assertIn("uneven split sizes", uneven.warnings)
        cut = self.expect("import --kind all_reduce nccl-rank-mismatch/run.log", gpus=16)
        self.assertIn("lists 24 ranks", cut.warnings)

    def test_a_profile_is_read_as_it_was_saved(self):
        for file in ("coloured", "no_break_spaces"):
            times = Answer(f"import nccl-header/{file}.log").column("measured_us")
            self.assertEqual(times, ["1100", "2100", "750", "1450"])
        summary = Answer("import nsys-gui-units/kern_sum.csv")
        self.assertEqual(summary.column("launches"), ["10", "200"])
        self.assertEqual(summary.column("measured_us"), ["300", "5"])
        for dtype in ("bf16", "fp8"):
            command = f"import trace-grouped-mm/{dtype}.json"
            grouped = self.expect(command, m=8192, n=1536, k=2048, groups=128, dtype=dtype)
            self.assertIn("even groups", grouped.warnings)
        self.expect("import trace-te-gemm/trace.json", m=8192, n=6144, k=4096, dtype="bf16")
        self.expect_refused("predict trace-cuda-graph/trace.json", "cudaGraphLaunch")
        corrupt = self.expect("import trace-impossible-duration/trace.json", measured_us=180)
        self.assertIn("corrupt duration", corrupt.warnings)

    def test_a_gpus_description_is_true_of_it(self):
        self.assertIn("derived from a100", run("hw show inherited-description/gpu.toml").stdout)
        self.expect("collective --gpus 8 --bytes 1GiB --hw no-nvlink/gpu.toml", limiter="pcie")
        self.assertIn("exceeds l2.bandwidth", Answer("hw show slow-l2/gpu.toml").warnings)
        values = {row["key"]: row["value"] for row in Answer("hw show h100").rows}
        self.assertAlmostEqual(float(values["dram.size"]) * 1e9 / 2**20 / 81_559, 1, 3)

    def test_more_gpus_or_larger_domains_make_no_cliff(self):
        collective = "collective --hw h100 --bytes 1GiB --gpus "
        self.assertLess(
            time_of(collective + "64 --set nvlink.domain=9"), 1.01 * time_of(collective + "64")
        )
        self.assertLess(time_of(collective + "17"), 1.25 * time_of(collective + "18"))

    def test_attention_splits_its_keys_whenever_sms_would_idle(self):
        for gpu in ("h100", "b200"):
            decode = f"attention --hw {gpu} --kv-len 32K --heads 32 --kv-heads 8 --head-dim 128"
            nine, eight = (time_of(f"{decode} --causal --q-len {length}") for length in (9, 8))
            self.assertLess(nine, 1.4 * eight, gpu)
        short = "attention --hw h100 --q-len 128 --kv-len 8K --heads 8 --head-dim 64"
        self.assertLess(time_of(short), time_of(short + " --pass backward"))

    def test_a_window_does_not_slow_a_server(self):
        serve = "serve --hw a100 --input-len 32K --output-len 256 --concurrency 1 --model "
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as model:
            print('inherits = "llama3-8b"\nwindow = 16384', file=model, flush=True)
            windowed = Answer(serve + model.name).number("tpot_ms")
        self.assertLess(windowed, Answer(serve + "llama3-8b").number("tpot_ms"))


if __name__ == "__main__":
    unittest.main()
