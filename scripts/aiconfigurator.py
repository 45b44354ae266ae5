#!/usr/bin/env python3
"""Turns AIConfigurator's Parquet tables into CSV files for `warpline validate` and `calibrate`.

The tables are in github.com/ai-dynamo/aiconfigurator, whose collector/ folder defines their
columns and kernel sources. scripts/fetch-corpus fetches them and runs this. L40S and RTX PRO 6000
get files of their own, in more/. Rows that no recipe describes are counted on standard error.
"""

import argparse
import hashlib
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

Row = dict[str, Any]
Case = tuple[str | int, ...]  # a CSV row without its time
Times = dict[str, dict[str, list[float]]]  # microseconds, by framework and then version

ATTENTION = "dtype,kv_dtype,batch,q_len,kv_len,heads,kv_heads,head_dim,causal,window,write_kv"
COLUMNS = {  # between op,hw,impl and measured_us
    "gemm": "dtype,m,n,k,quantize_input,replay_copies",
    "attention_prefill": f"{ATTENTION},replay_copies",
    "attention_decode": f"{ATTENTION},replay_copies",
    "mla_decode": "kv_dtype,batch,kv_len,heads,replay_copies",
    "experts": "dtype,tokens,hidden,ffn,topk,experts,local_experts,active_experts,routed_tokens,"
    "replay_copies",
    "collective": "kind,gpus,bytes",
    "exchange": "phase,dtype,gpus,tokens,hidden,topk,experts",
}
AMPERE, HOPPER, BLACKWELL = {"a100"}, {"h100", "h200"}, {"b200", "b300", "gb200", "gb300"}
FP8, ALL = HOPPER | BLACKWELL, AMPERE | HOPPER | BLACKWELL
PCIE = {"l40s", "rtx_pro_6000"}
PCIE_TABLES = ("gemm", "attention_prefill", "attention_decode")
SYSTEMS = {hw if hw.startswith("gb") else f"{hw}_sxm": hw for hw in ALL} | {
    "l40s": "l40s", "rtx_pro_6000_server": "rtx_pro_6000"}
GPUS_IN_A_NODE = 8
KINDS = {"alltoall": "all_to_all"} | {k: k for k in ("all_reduce", "all_gather", "reduce_scatter")}

# (framework, kernel source, type) -> (impl, GPUs). An engine casts and fills its cache with its
# own kernels, inside the timed region, so a recipe is one engine's; only plain cuBLAS is shared.
Kernels = dict[tuple[str, str, str], tuple[str, set[str]]]
GEMMS: Kernels = {
    ("SGLang", "sglang_torch_linear", "bf16"): ("cublas", ALL | PCIE),
    ("SGLang", "sglang", "bf16"): ("cublas", ALL | PCIE),
    ("TRTLLM", "torch_flow", "bf16"): ("cublas", ALL | PCIE),
    ("VLLM", "torch.nn.functional.linear", "bf16"): ("cublas", ALL | PCIE),
    ("VLLM", "vllm_default", "bf16"): ("cublas", ALL | PCIE),
    ("SGLang", "sglang_sgl_kernel_fp8_scaled_mm", "fp8"): ("cutlass", FP8 | PCIE),
    ("SGLang", "sglang_deepgemm_gemm_nt_f8f8bf16", "fp8_block"): ("deepgemm", FP8),
    ("SGLang", "sglang_flashinfer_cutedsl_nvfp4", "nvfp4"): ("cutedsl", BLACKWELL),
    ("SGLang", "sglang_flashinfer_cutlass_nvfp4", "nvfp4"): ("cutlass", {"rtx_pro_6000"}),
}
PAGED: Kernels = {
    ("VLLM", "vllm_flash_attn", "bf16"): ("fa2", AMPERE),
    ("VLLM", "vllm_flash_attn_fa2", "bf16"): ("fa2", PCIE),
    **{("SGLang", "flashinfer", t): ("flashinfer", PCIE) for t in ("bf16", "fp8")},
    **{("SGLang", "fa3", t): ("fa3", HOPPER) for t in ("bf16", "fp8")},
    **{("SGLang", "trtllm_mha", t): ("trtllm_gen", BLACKWELL) for t in ("bf16", "fp8")},
}
ENCODERS: Kernels = {
    ("VLLM", "vllm_vit_flash_attn", "bf16"): ("fa2", PCIE),
    ("SGLang", "flash_attention_v3", "bf16"): ("fa3", HOPPER),
    ("SGLang", "flash_attention_v4", "bf16"): ("fa4", BLACKWELL),
}
MLAS: Kernels = {
    **{("SGLang", "flash_attention", t): ("fa3", HOPPER) for t in ("bf16", "fp8")},
    **{("SGLang", "trtllm_mla", t): ("trtllm_gen", BLACKWELL) for t in ("bf16", "fp8")},
}
EXPERTS: Kernels = {
    ("TRTLLM", "moe_torch_flow_cutlass", "bf16"): ("cutlass", ALL),
    ("TRTLLM", "moe_torch_flow_cutlass", "fp8"): ("cutlass", FP8),
    ("TRTLLM", "moe_torch_flow_cutlass", "fp8_block"): ("cutlass", HOPPER),
    ("TRTLLM", "moe_torch_flow_cutlass", "nvfp4"): ("cutlass", BLACKWELL),
    ("TRTLLM", "deepgemm", "fp8_block"): ("deepgemm", BLACKWELL),
}
COLLECTIVES: Kernels = {("TRTLLM", "NCCL", "half"): ("nccl", ALL)}


class BadInput(Exception):
    """Ends the run; the message names the file and the cause."""


class LeftOut(Exception):
    """Drops one row; the message is the reason."""


def require(condition: bool, reason: str) -> None:
    if not condition:
        raise LeftOut(reason)


def type_in(row: Row, column: str) -> str:
    return "bf16" if row[column] == "bfloat16" else str(row[column])


def recipe(kernels: Kernels, hw: str, row: Row, type_column: str) -> tuple[str, str]:
    """The row's impl and type."""
    framework, source, dtype = row["framework"], row["kernel_source"], type_in(row, type_column)
    impl, gpus = kernels.get((framework, source, dtype), ("", set()))
    require(hw in gpus, f"no recipe for {framework} {source} in {dtype} on {hw}")
    return impl, dtype


def counts(row: Row, *columns: str, least: int = 1) -> list[int]:
    for column in columns:
        if not isinstance(row[column], int) or row[column] < least:
            raise LeftOut(f"{column} is not an integer of {least} or more")
    return [row[column] for column in columns]


def gemm(hw: str, row: Row) -> Case:
    impl, dtype = recipe(GEMMS, hw, row, "gemm_dtype")
    quantize = "false" if dtype == "bf16" else "true"
    return "gemm", hw, impl, dtype, *counts(row, "m", "n", "k"), quantize, 6


def attention(hw: str, row: Row) -> Case:
    impl, kv_dtype = recipe(PAGED, hw, row, "kv_cache_dtype")
    dtype, wanted = type_in(row, "attn_dtype"), kv_dtype
    decodes = row["op_name"] == "generation_attention"
    if decodes or impl == "flashinfer":
        wanted = "bf16"  # the query's type on arrival
    require(dtype == wanted, f"no recipe for {dtype} attention on a cache in {kv_dtype}")
    batch, q_len, heads, kv_heads, width, beams = counts(
        row, "batch_size", "isl", "num_heads", "num_key_value_heads", "head_dim", "beam_width")
    past, window = counts({"window_size": 0} | row, "step", "window_size", least=0)
    require(beams == 1, "no recipe for beam search")
    require(decodes or impl != "flashinfer" or window == 0, "FlashInfer ran without its window")
    require(heads % kv_heads == 0, "the KV heads do not divide the heads")
    require(width <= 256, "no recipe for a head_dim over 256")
    require(width != 192, "at head_dim 192, V has another width, which is not recorded")
    return ("attention", hw, impl, dtype, kv_dtype, batch, q_len, past + q_len, heads, kv_heads,
            width, "true", window, "true", 1)


def encoder(hw: str, row: Row) -> Case:
    impl, dtype = recipe(ENCODERS, hw, row, "attn_dtype")
    batch, length, heads, width = counts(row, "batch_size", "isl", "num_heads", "head_dim")
    require(width <= 256, "no recipe for a head_dim over 256")
    return ("attention", hw, impl, dtype, dtype, batch, length, length, heads, heads, width,
            "false", 0, "false", 1)


def mla(hw: str, row: Row) -> Case:
    impl, kv_dtype = recipe(MLAS, hw, row, "kv_cache_dtype")
    batch, heads, q_len = counts(row, "batch_size", "num_heads", "isl")  # heads on this GPU
    (past,) = counts(row, "step", least=0)
    require(q_len == 1 and type_in(row, "mla_dtype") == "bf16", "the query is not one bf16 token")
    return "mla_decode", hw, impl, kv_dtype, batch, past + 1, heads, 1


@cache
def balanced(tokens: int, stride: int, local: int) -> tuple[int, int]:
    """Active experts and token-expert pairs of rank 0, which is the one timed.

    Token t picks the experts congruent to t modulo stride; fewer tokens than that are spread out.
    """
    picks = Counter(t * max(stride, tokens) // tokens % stride for t in range(tokens))
    loads = [picks[expert % stride] for expert in range(local)]
    return sum(load > 0 for load in loads), sum(loads)


def experts(hw: str, row: Row) -> Case:
    impl, dtype = recipe(EXPERTS, hw, row, "moe_dtype")
    require(row["distribution"] == "balanced", f"{row['distribution']} loads are not recorded")
    tokens, hidden, ffn, topk, total, tp, ep = counts(
        row, "num_tokens", "hidden_size", "inter_size", "topk", "num_experts", "moe_tp_size",
        "moe_ep_size")
    require(ffn % tp == total % ep == total % topk == 0, "the experts do not divide evenly")
    return ("experts", hw, impl, dtype, tokens, hidden, ffn // tp, topk, total, total // ep,
            *balanced(tokens, total // topk, total // ep), 1)


def collective(hw: str, row: Row) -> Case:
    impl, _ = recipe(COLLECTIVES, hw, row, "nccl_dtype")
    require(row["op_name"] in KINDS, f"no recipe for {row['op_name']}")
    (gpus,), (elements,) = counts(row, "num_gpus", least=2), counts(row, "message_size")
    return "collective", hw, impl, KINDS[row["op_name"]], gpus, 2 * elements


def exchange(hw: str, row: Row) -> Case:
    require(hw == "h100", f"the network of {hw} is not known")
    nodes, *sizes = counts(row, "node_num", "num_token", "hidden_size", "num_topk", "num_experts")
    dtype = "fp8_block" if row["phase"] == "dispatch" else "bf16"
    return "exchange", hw, "deepep_ll", row["phase"], dtype, GPUS_IN_A_NODE * nodes, *sizes


def each_timed(row: Row) -> Iterator[Row]:
    """A row of DeepEP's has the time of each phase, in microseconds."""
    if "dispatch_avg_t_us" not in row:
        yield row
        return
    for phase in ("dispatch", "combine"):
        us = row.get(f"{phase}_avg_t_us")
        yield row | {"phase": phase, "latency": us / 1000 if isinstance(us, int | float) else None}


TABLES: dict[str, tuple[str, Callable[[str, Row], Case]]] = {
    "gemm_perf": ("gemm", gemm),
    "context_attention_perf": ("attention_prefill", attention),
    "encoder_attention_perf": ("attention_prefill", encoder),
    "generation_attention_perf": ("attention_decode", attention),
    "generation_mla_perf": ("mla_decode", mla),
    "moe_perf": ("experts", experts),
    "nccl_perf": ("collective", collective),
    "wideep_deepep_ll_perf": ("exchange", exchange),
}


def read(path: Path) -> Iterator[Row]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise BadInput(f"{path}: reading it needs pyarrow; run `pip install pyarrow`") from None
    try:
        with path.open("rb") as file:
            if file.read(23) == b"version https://git-lfs":
                raise BadInput(f"{path}: a Git LFS pointer, not a table; run `git lfs pull`")
        for batch in parquet.ParquetFile(path).iter_batches():
            for row in batch.to_pylist():
                yield from each_timed(row)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise BadInput(f"{path}: not a readable Parquet table: {error}") from None


def gather(checkout: Path, left_out: Counter[tuple[str, str]]) -> dict[str, dict[Case, Times]]:
    paths = sorted(p for p in checkout.resolve().rglob("*.parquet") if p.stem in TABLES)
    if not paths:
        raise BadInput(f"{checkout}: no tables, such as gemm_perf.parquet, are below it")
    found: dict[str, dict[Case, Times]] = {name: defaultdict(dict) for name in COLUMNS}
    for path in paths:
        name, convert = TABLES[path.stem]
        folders = path.parts[-5:-1]  # system, family, framework, version
        hw = next((SYSTEMS[folder] for folder in folders if folder in SYSTEMS), "")
        for row in read(path):
            try:
                require(hw != "", f"unknown system {folders[0]}")
                case, ms = convert(hw, row), row["latency"]
                # Under a nanosecond would be written as 0.
                require(isinstance(ms, int | float) and 1e-6 <= ms < math.inf,
                        "latency is not a positive number")
                versions = found[name][case].setdefault(row["framework"], {})
                versions.setdefault(str(row["version"]), []).append(1000 * ms)
            except LeftOut as reason:
                left_out[name, str(reason)] += 1
            except KeyError as column:
                raise BadInput(f"{path}: no column {column}") from None
    return found


@cache
def release_order(version: str) -> list[int]:
    """1.3.0rc9 comes before 1.3.0rc20, 1.3.0 and 1.3.0.post1."""
    parts = re.findall(r"\d+|rc|dev", version)
    return [int(part) if part.isdigit() else -2 for part in parts] + [-1]


def timed(name: str, cases: dict[Case, Times],
          left_out: Counter[tuple[str, str]]) -> dict[Case, float]:
    """A case's time is the median, over frameworks, of each one's newest collection."""
    result = {}
    for case, frameworks in cases.items():
        times = []
        for versions in frameworks.values():
            *older, newest = (versions[v] for v in sorted(versions, key=release_order))
            left_out[name, "a newer version has the case"] += sum(map(len, older))
            if name == "experts" and any(median(newest) > 1.2 * median(old) for old in older):
                left_out[name, "autotuned over 20% slower than an older version"] += len(newest)
            else:
                times.append(median(newest))
        if times:
            result[case] = median(times)
    return result


def sampled(times: dict[Case, float], most: int) -> dict[Case, float]:
    """Keeps that many cases in each half-decade of time, for each GPU, recipe and type.

    A hash of the sizes picks them, so every run keeps the same ones, and GPUs share shapes.
    """
    def rank(case: Case) -> bytes:
        sizes = [size for size in case if isinstance(size, int)]
        return hashlib.sha256(repr(sizes).encode()).digest()

    groups: dict[Case, list[Case]] = defaultdict(list)
    for case in sorted(times):
        words = (cell for cell in case if isinstance(cell, str))
        groups[(*words, math.floor(2 * math.log10(times[case])))].append(case)
    return {case: times[case] for group in groups.values()
            for case in sorted(group, key=rank)[:most]}


def files_of(name: str, times: dict[Case, float]) -> dict[str, list[str]]:
    """The lines of each of a table's files, by its path."""
    plain, pcie = f"{name}.csv", f"more/{name}_pcie.csv"
    header = f"op,hw,impl,{COLUMNS[name]},measured_us\n"
    files = {path: [header] for path in ([plain, pcie] if name in PCIE_TABLES else [plain])}
    for case in sorted(times):
        files[pcie if case[1] in PCIE else plain].append(
            f"{','.join(map(str, case))},{times[case]:.3f}\n")
    return files


def write(folder: Path, files: dict[str, list[str]]) -> None:
    """No file is replaced until all are complete."""
    try:
        (folder / "more").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
            for name, text in files.items():
                Path(staging, Path(name).name).write_text("".join(text))
            for name in files:
                Path(staging, Path(name).name).replace(folder / name)
    except OSError as error:
        raise BadInput(f"{error.filename2 or folder}: cannot write: {error.strerror}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the repository, or any folder of its tables")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--sample", type=int, metavar="ROWS", help="keep at most this many rows "
                        "in each half-decade of time, for each GPU, recipe and type (default: all)")
    args = parser.parse_args()
    if args.sample is not None and args.sample < 1:
        parser.error(f"--sample must be 1 or more, not {args.sample}")
    left_out: Counter[tuple[str, str]] = Counter()
    try:
        tables = {}
        for name, cases in gather(args.checkout, left_out).items():
            times = timed(name, cases, left_out)
            kept = sampled(times, args.sample) if args.sample else times
            left_out[name, "not in the sample"] = len(times) - len(kept)
            tables[name] = files_of(name, kept)
        write(args.output, dict(file for files in tables.values() for file in files.items()))
    except BadInput as error:
        print("aiconfigurator.py:", *str(error).splitlines(), file=sys.stderr)
        return 2
    for name, files in tables.items():
        for path, text in files.items():
            print(f"{path}: {len(text) - 1} rows", file=sys.stderr)
        for (table, reason), rows in sorted(left_out.items()):
            if table == name and rows:
                print(f"  left out {rows}: {reason}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
