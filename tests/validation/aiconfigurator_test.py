#!/usr/bin/env python3
"""Tests scripts/aiconfigurator.py and fetch-corpus on made-up tables, and on a sample of real ones.

Usage: aiconfigurator_test.py WARPLINE. Exits 77 if the sample is absent and all else passes.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

Row = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
SILICON = ROOT.parent / "shared/silicon"
DATA = "aic-core/src/aiconfigurator_core/systems/data"
# How many cases of the sample are also in SILICON's files.
SHARED_ROWS = {"gemm": 50, "attention_prefill": 24, "attention_decode": 14, "mla_decode": 22,
               "experts": 37, "collective": 193}

SGLANG: Row = {"framework": "SGLang", "version": "1.0", "latency": 0.0125}
GEMM = SGLANG | {"kernel_source": "sglang_torch_linear", "gemm_dtype": "bfloat16",
                 "m": 3, "n": 256, "k": 512}
PREFILL = SGLANG | {"op_name": "context_attention", "kernel_source": "fa3", "batch_size": 2,
                    "isl": 100, "step": 0, "num_heads": 8, "num_key_value_heads": 4,
                    "head_dim": 64, "beam_width": 1, "attn_dtype": "bfloat16",
                    "kv_cache_dtype": "bfloat16"}
DECODE = PREFILL | {"op_name": "generation_attention", "isl": 1, "step": 99, "window_size": 32}
ENCODER = SGLANG | {"kernel_source": "flash_attention_v4", "batch_size": 2, "isl": 100,
                    "num_heads": 8, "head_dim": 72, "attn_dtype": "bfloat16"}
MLA = SGLANG | {"kernel_source": "flash_attention", "mla_dtype": "bfloat16", "num_heads": 16,
                "kv_cache_dtype": "fp8", "batch_size": 2, "isl": 1, "tp_size": 8, "step": 99}
MOE = SGLANG | {"framework": "TRTLLM", "kernel_source": "moe_torch_flow_cutlass",
                "moe_dtype": "bfloat16", "num_tokens": 3, "hidden_size": 1024, "inter_size": 512,
                "topk": 2, "num_experts": 16, "moe_tp_size": 2, "moe_ep_size": 4,
                "distribution": "balanced"}
NCCL = SGLANG | {"framework": "TRTLLM", "kernel_source": "NCCL", "op_name": "alltoall",
                 "nccl_dtype": "half", "num_gpus": 4, "message_size": 1000}
DEEPEP: Row = {"framework": "sglang", "version": "1.0", "node_num": 2, "num_token": 4,
               "hidden_size": 7168, "num_topk": 8, "num_experts": 256,
               "dispatch_avg_t_us": 30.0, "combine_avg_t_us": 40.0}


class Converting(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.checkout, self.out = Path(folder.name, "checkout"), Path(folder.name, "out")

    def table(self, system: str, name: str, *rows: Row) -> Path:
        path = self.checkout / DATA / system / f"family/engine/1.0/{name}_perf.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)
        return path

    def script(self, checkout: Path, *python_flags: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, *python_flags, ROOT / "scripts/aiconfigurator.py", checkout,
             "-o", self.out], capture_output=True, text=True, check=False)

    def convert(self, checkout: Path | None = None) -> str:
        """Returns the script's messages, once warpline has accepted every row."""
        done = self.script(checkout or self.checkout)
        self.assertEqual(done.returncode, 0, done.stderr)
        scored = subprocess.run([sys.argv[1], "validate", *self.files()],
                                capture_output=True, text=True, check=False)
        self.assertEqual(scored.returncode, 0, scored.stderr)
        rows = sum(len(path.read_text().splitlines()) - 1 for path in self.files())
        self.assertRegex(scored.stdout, rf"on {rows} rows?\b")
        return done.stderr

    def files(self) -> list[Path]:
        return sorted(self.out.rglob("*.csv"))

    def rows(self, name: str) -> list[str]:
        return (self.out / f"{name}.csv").read_text().splitlines()[1:]


class MadeUpTables(Converting):
    def test_each_table_becomes_its_case(self) -> None:
        self.table("gb300", "gemm", GEMM | {
            "kernel_source": "sglang_flashinfer_cutedsl_nvfp4", "gemm_dtype": "nvfp4"})
        self.table("a100_sxm", "context_attention",
                   PREFILL | {"framework": "VLLM", "kernel_source": "vllm_flash_attn"})
        self.table("b300_sxm", "encoder_attention", ENCODER)
        self.table("h100_sxm", "generation_attention", DECODE | {"kv_cache_dtype": "fp8"})
        self.table("h200_sxm", "generation_mla", MLA)
        self.table("gb200", "nccl", NCCL)
        self.assertNotIn("left out", self.convert())
        self.assertEqual(self.rows("gemm"), ["gemm,gb300,cutedsl,nvfp4,3,256,512,true,6,12.500"])
        self.assertEqual(self.rows("attention_prefill"), [
            "attention,a100,fa2,bf16,bf16,2,100,100,8,4,64,true,0,true,1,12.500",
            "attention,b300,fa4,bf16,bf16,2,100,100,8,8,72,false,0,false,1,12.500"])
        self.assertEqual(self.rows("attention_decode"),
                         ["attention,h100,fa3,bf16,fp8,2,1,100,8,4,64,true,32,true,1,12.500"])
        self.assertEqual(self.rows("mla_decode"), ["mla_decode,h200,fa3,fp8,2,100,16,1,12.500"])
        self.assertEqual(self.rows("collective"),
                         ["collective,gb200,nccl,all_to_all,4,2000,12.500"])

    def test_pcie_cards_have_files_of_their_own(self) -> None:
        flashinfer = PREFILL | {"kernel_source": "flashinfer", "kv_cache_dtype": "fp8"}
        self.table("l40s", "gemm", GEMM)
        self.table("rtx_pro_6000_server", "gemm", GEMM | {
            "kernel_source": "sglang_flashinfer_cutlass_nvfp4", "gemm_dtype": "nvfp4"})
        self.table("l40s", "context_attention",
                   flashinfer | {"window_size": 0}, flashinfer | {"window_size": 32})
        self.table("l40s", "encoder_attention",
                   ENCODER | {"framework": "VLLM", "kernel_source": "vllm_vit_flash_attn"})
        self.table("l40s", "generation_attention",
                   DECODE | {"framework": "VLLM", "kernel_source": "vllm_flash_attn_fa2"})
        self.table("l40s", "nccl", NCCL)
        self.assertIn("left out 1: FlashInfer ran without its window", self.convert())
        self.assertEqual(self.rows("gemm") + self.rows("collective"), [])
        self.assertEqual(self.rows("more/gemm_pcie"), [
            "gemm,l40s,cublas,bf16,3,256,512,false,6,12.500",
            "gemm,rtx_pro_6000,cutlass,nvfp4,3,256,512,true,6,12.500"])
        self.assertEqual(self.rows("more/attention_prefill_pcie"), [
            "attention,l40s,fa2,bf16,bf16,2,100,100,8,8,72,false,0,false,1,12.500",
            "attention,l40s,flashinfer,bf16,fp8,2,100,100,8,4,64,true,0,true,1,12.500"])
        self.assertEqual(self.rows("more/attention_decode_pcie"),
                         ["attention,l40s,fa2,bf16,bf16,2,1,100,8,4,64,true,32,true,1,12.500"])

    def test_an_exchange_gives_a_row_for_each_phase(self) -> None:
        self.table("h100_sxm", "wideep_deepep_ll", DEEPEP)
        self.table("gb200", "wideep_deepep_ll", DEEPEP)
        self.assertIn("left out 2: the network of gb200", self.convert())
        self.assertEqual(self.rows("exchange"), [
            "exchange,h100,deepep_ll,combine,bf16,16,4,7168,8,256,40.000",
            "exchange,h100,deepep_ll,dispatch,fp8_block,16,4,7168,8,256,30.000"])

    def test_balanced_routing_gives_rank_0s_load(self) -> None:
        # The stride is 8, and rank 0 has experts 0 to 3. Three tokens start at 0, 2 and 5;
        # of ten, tokens 0 to 3 pick those experts, and tokens 8 and 9 wrap round to 0 and 1.
        self.table("h100_sxm", "moe", MOE, MOE | {"num_tokens": 10})
        self.convert()
        self.assertEqual(self.rows("experts"), [
            "experts,h100,cutlass,bf16,3,1024,256,2,16,4,2,2,1,12.500",
            "experts,h100,cutlass,bf16,10,1024,256,2,16,4,4,6,1,12.500"])

    def test_time_is_the_median_of_each_frameworks_newest(self) -> None:
        trtllm = GEMM | {"framework": "TRTLLM", "kernel_source": "torch_flow"}
        vllm = GEMM | {"framework": "VLLM", "kernel_source": "torch.nn.functional.linear"}
        self.table("h100_sxm", "gemm", GEMM | {"latency": 0.001}, vllm | {"latency": 0.009},
                   trtllm | {"version": "1.3.0rc9", "latency": 0.005},
                   trtllm | {"version": "1.3.0", "latency": 0.002},
                   trtllm | {"version": "1.3.0rc20", "latency": 0.006})
        self.assertIn("left out 2: a newer version", self.convert())
        self.assertEqual(self.rows("gemm"), ["gemm,h100,cublas,bf16,3,256,512,false,6,2.000"])

    def test_experts_that_got_a_fifth_slower_are_left_out(self) -> None:
        old = MOE | {"version": "0.9", "latency": 0.01}
        self.table("h100_sxm", "moe", old, MOE | {"latency": 0.0121},
                   old | {"num_tokens": 10}, MOE | {"num_tokens": 10, "latency": 0.0119})
        self.assertIn("left out 1: autotuned", self.convert())
        self.assertEqual([row.split(",")[-1] for row in self.rows("experts")], ["11.900"])

    def test_rows_without_a_recipe_or_a_time_are_counted(self) -> None:
        self.table("h100_sxm", "gemm", GEMM, GEMM | {"m": None},
                   *(GEMM | {"latency": ms} for ms in (None, math.nan, math.inf, 0.0, -1.0)))
        self.table("b60", "gemm", GEMM, GEMM)
        self.table("h100_sxm", "context_attention",
                   PREFILL | {"framework": "VLLM", "kernel_source": "vllm_flash_attn"},
                   PREFILL | {"kv_cache_dtype": "fp8"}, PREFILL | {"head_dim": 192},
                   PREFILL | {"head_dim": 512}, PREFILL | {"num_heads": 6})
        self.table("b200_sxm", "moe", MOE | {"distribution": "power_law_1.2"},
                   MOE | {"moe_dtype": "fp8_block"}, MOE | {"topk": 3})
        messages = self.convert()
        for count in ("5: latency", "1: m is not", "2: unknown system b60",
                      "1: no recipe for VLLM vllm_flash_attn in bf16 on h100",
                      "1: no recipe for bf16 attention on a cache in fp8", "1: at head_dim 192",
                      "1: no recipe for a head_dim over", "1: the KV heads", "1: power_law_1.2",
                      "1: no recipe for TRTLLM moe_torch_flow_cutlass in fp8_block on b200",
                      "1: the experts do not divide"):
            self.assertIn(f"left out {count}", messages)
        self.assertEqual(len(self.rows("gemm")), 1)
        self.assertEqual(self.rows("attention_prefill") + self.rows("experts"), [])

    def test_any_folder_above_the_tables_will_do(self) -> None:
        for folder in self.table("h200_sxm", "gemm", GEMM).parents[:6]:
            self.convert(folder)
            self.assertEqual(self.rows("gemm"), ["gemm,h200,cublas,bf16,3,256,512,false,6,12.500"])

    def assert_refused(self, path: Path, cause: str, *python_flags: str) -> None:
        done = self.script(self.checkout, *python_flags)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
        self.assertIn(f"{path.name}: {cause}", done.stderr)

    def test_bad_input_is_named_and_keeps_the_old_output(self) -> None:
        self.assert_refused(self.checkout, "no tables")
        self.assertFalse(self.out.exists())
        path = self.table("h100_sxm", "gemm", GEMM)
        self.convert()
        before = {file: file.read_text() for file in self.files()}
        self.assert_refused(path, "reading it needs pyarrow", "-I", "-S")
        whole = path.read_bytes()
        for damaged in (b"", whole[:-20], whole[:4] + b"\xff" * 100 + whole[104:]):
            path.write_bytes(damaged)
            self.assert_refused(path, "not a readable Parquet table")
        path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
        self.assert_refused(path, "a Git LFS pointer")
        self.table("h100_sxm", "gemm", {key: GEMM[key] for key in GEMM if key != "k"})
        self.assert_refused(path, "no column 'k'")
        self.assertEqual({file: file.read_text() for file in self.files()}, before)

    def test_an_output_that_is_no_folder_is_named(self) -> None:
        self.table("h100_sxm", "gemm", GEMM)
        self.out.touch()
        self.assert_refused(self.out, "cannot write")


class Fetching(Converting):
    """A local repository stands in for the public one."""

    def git(self, *words: str) -> str:
        return subprocess.run(
            ["git", "-C", self.checkout, "-c", "user.name=test", "-c", "user.email=", *words],
            capture_output=True, text=True, check=True).stdout.strip()

    def commit(self, with_lfs: bool = False) -> str:
        self.git("init", "-q")
        if with_lfs:
            self.git("lfs", "install", "--local")
            self.git("lfs", "track", "*.parquet")
        self.git("add", ".")
        self.git("commit", "-qm", "Tables")
        return self.git("rev-parse", "--short=7", "HEAD")

    def fetch(self, commit: str) -> subprocess.CompletedProcess[str]:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # has pyarrow
        return subprocess.run(
            [ROOT / "scripts/fetch-corpus", self.out, self.checkout.as_uri(), commit],
            capture_output=True, text=True, check=False, env=os.environ | {"PATH": path})

    def test_takes_the_commit_and_the_gpus_of_the_corpus(self) -> None:
        for system in ("h100_sxm", "l40s", "gb200"):
            self.table(system, "gemm", GEMM)
        pinned = self.commit()
        self.table("h100_sxm", "gemm", GEMM | {"latency": 1.0})
        self.commit()
        done = self.fetch(pinned)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.rows("gemm") + self.rows("more/gemm_pcie"), [
            f"gemm,{hw},cublas,bf16,3,256,512,false,6,12.500" for hw in ("h100", "l40s")])

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_pulls_tables_that_are_in_git_lfs(self) -> None:
        self.table("h100_sxm", "gemm", GEMM)
        done = self.fetch(self.commit(with_lfs=True))
        self.assertEqual((done.returncode, len(self.rows("gemm"))), (0, 1), done.stderr)

    def test_samples_each_half_decade_alike_on_every_gpu(self) -> None:
        short = [GEMM | {"m": m} for m in range(1, 401)]
        long = [GEMM | {"m": m, "latency": 0.04} for m in range(401, 411)]
        self.table("h100_sxm", "gemm", *short, *long)
        self.table("h200_sxm", "gemm", *reversed(short), *long)
        self.assertIn("left out 500: not in the sample", self.fetch(self.commit()).stderr)
        h100, h200 = ([int(row.split(",")[4]) for row in self.rows("gemm") if hw in row]
                      for hw in ("h100", "h200"))
        self.assertEqual(h100, h200)
        self.assertEqual(h100[150:], list(range(401, 411)))
        self.assertGreater(h100[149], 300)

    def test_a_missing_commit_is_named_and_measurements_are_never_replaced(self) -> None:
        self.table("h100_sxm", "gemm", GEMM)
        commit = self.commit()
        done = self.fetch("0000000")
        self.assertEqual(done.returncode, 2)
        self.assertIn("has no commit '0000000'", done.stderr)
        self.assertFalse(self.out.exists())
        self.assertEqual(self.fetch(commit).returncode, 0)
        self.assertIn("holds measurements already", self.fetch(commit).stderr)


@unittest.skipUnless((SILICON / "upstream").is_dir(),
                     "it compares two conversions in ../shared; scripts/fetch-corpus makes one")
class RealTables(Converting):
    def test_agrees_with_the_measurements_that_were_converted_apart(self) -> None:
        self.convert(SILICON / "upstream")
        for name, rows in SHARED_ROWS.items():
            with self.subTest(name):
                ours, theirs = (
                    dict(line.rsplit(",", 1) for line in path.read_text().splitlines())
                    for path in (self.out / f"{name}.csv", SILICON / f"{name}.csv"))
                both = ours.keys() & theirs.keys()
                self.assertEqual(len(both), rows + 1)  # with the header
                for case in both - {next(iter(ours))}:
                    self.assertAlmostEqual(float(ours[case]), float(theirs[case]), None, case, 1e-3)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    result = unittest.main(argv=sys.argv[:1] + sys.argv[2:], exit=False).result
    for _, why in result.skipped:
        print(f"skipped: {why}", file=sys.stderr)
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
