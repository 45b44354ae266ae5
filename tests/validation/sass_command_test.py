#!/usr/bin/env python3
"""`warpline sass` on what nvcc compiles here, and the files that it writes.

Usage: sass_command_test.py WARPLINE KERNELS_LIBRARY NVCC. It exits 77 where there is no cuobjdump.
"""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parent / "sass/kernels.cu"
GPUS = {"sm_80": "a100", "sm_90a": "h100", "sm_100a": "b200"}
Row = dict[str, str]


def output(*command: str | Path) -> str:
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


def rows_of(*command: str | Path) -> list[Row]:
    return list(csv.DictReader(output(*command, "--format", "csv").splitlines()))


def check_known_loops(rows: list[Row], arch: str) -> None:
    """The counts follow from the source of sass/kernels.cu."""
    def loops(function: str, *columns: str) -> list[tuple[str, ...]]:
        return [tuple(row[column] for column in columns) for row in rows
                if row["function"] == function and row["region"].startswith("loop")]

    assert not any(row["unknown"] for row in rows), rows
    assert loops("nested", "inside", "load_bytes", "store_bytes", "sfu") == [
        ("", "0", "8", "1"), ("loop 1", "16", "0", "0")], rows
    assert loops("divide", "load_bytes", "store_bytes") == [("8", "4")], rows
    assert loops("warp_mma", "mma", "load_bytes", "smem_bytes") == [
        ("6 mma_sync m16n8k16 bf16; 1 mma_sync m16n8k32 int8", "16", "16")], rows
    mma = {"sm_90a": "4 wgmma m64n16k16 bf16", "sm_100a": "4 tcgen05 m128n192k16 bf16"}.get(arch)
    expected = [("", "2"), (mma, "0")] if mma else []
    assert sorted(loops("specialised", "mma", "tma_loads")) == expected, rows


def check_written_files(warpline: str, listing: Path, arch: str) -> None:
    """Each runs, and one trip of one CTA has the FLOP of the source's MMAs."""
    flop = {"nested": 0, "divide": 0, "warp_mma": 8 * 2 * 16 * 8 * (6 * 16 + 32)}
    if arch != "sm_80":
        flop["specialised"] = 4 * 2 * 16 * (64 * 16 if arch == "sm_90a" else 128 * 192)
    for function, expected in flop.items():
        file = listing.with_suffix(".toml")
        output(warpline, "sass", listing, "--function", function, "-o", file)
        row = rows_of(warpline, "kernel", "--hw", GPUS[arch], "--file", file)[0]
        found = float(row["tflops"]) * float(row["time_us"]) * 1e6 / int(row["grid"])
        assert abs(found - expected) <= 1e-3 * expected, (arch, function, found, expected)


def check_philox(warpline: str, listing: Path, arch: str) -> None:
    """The mask kernel's file loads the pipes as the operation `rng` does, for as many words."""
    masks = re.findall(r"Function : (\S*philox_maskILi(7|10)ELj(\d+)\S*)", listing.read_text())
    assert len(masks) == 6, masks
    hardware = ("--hw", "h100", "--set", "power.limit=10x")
    for function, rounds, bits in masks:
        file = listing.with_suffix(".toml")
        output(warpline, "sass", listing, "--function", function, "--arch", arch, "-o", file)
        own = rows_of(warpline, "kernel", *hardware, "--file", file, "--threads", "128",
                      "--grid", "2112", "--trips-1", "256")[0]
        model = rows_of(warpline, "rng", *hardware, "--q-len", "8192", "--heads", "33",
                        "--rounds", rounds, "--bits", bits)[0]
        # On sm_80 an address takes one more multiply, beside the generator's 50 or more slots.
        for pipe, tolerance in (("imul", 0.025), ("alu", 0.05), ("issue", 0.04)):
            busy = [float(row[f"{pipe}_pct"]) * float(row["time_us"]) for row in (own, model)]
            assert abs(busy[0] / busy[1] - 1) < tolerance, (function, arch, pipe, busy)


def main(warpline: str, library: str, nvcc: str) -> None:
    if not shutil.which("cuobjdump") or not shutil.which("nvdisasm"):
        print("there is no cuobjdump and nvdisasm")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as folder:
        cubin, listing = Path(folder, "k.cubin"), Path(folder, "k.sass")
        for arch in GPUS:
            output(nvcc, "-cubin", f"-arch={arch}", SOURCE, "-o", cubin)
            found, files = [], []
            for tool in (("nvdisasm",), ("cuobjdump", "-sass", "-res-usage")):
                listing.write_text(output(*tool, cubin))
                found.append(sorted(rows_of(warpline, "sass", listing), key=lambda row: row["function"]))
                files.append(output(warpline, "sass", listing, "--function", "warp_mma", "-o", "-"))
            assert found[0] == found[1], found
            assert all("smem = 16384 " in file for file in files), files
            check_known_loops(found[0], arch)
            check_written_files(warpline, listing, arch)
            listing.write_text(output("cuobjdump", "-sass", "-arch", arch, library))
            check_philox(warpline, listing, arch)


if __name__ == "__main__":
    main(*sys.argv[1:])
