#!/usr/bin/env python3
"""The harness's compiled kernels must hold the instructions and the room that the model assumes.

Usage: sass_test.py WARPLINE KERNELS_LIBRARY. It exits 77 where there is no cuobjdump.
"""

import json
import math
import re
import shutil
import subprocess
import sys
from collections import Counter

INSTRUCTION = re.compile(r"/\*([0-9a-f]{4})\*/\s+(?:@!?U?P\d\s+)?([A-Z0-9_.]+)([^;]*);")
ALU = ("LOP3", "ISETP", "SEL", "SHF", "IADD3", "VIADD")


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def loop_of(listing):
    """The opcodes under the longest backward branch."""
    code = [(int(at, 16), op, rest) for at, op, rest in INSTRUCTION.findall(listing)]
    branches = [(int(rest.split()[-1], 16), at) for at, op, rest in code if op.startswith("BRA")]
    first, last = max(branches, key=lambda ends: ends[1] - ends[0])
    names = [op for at, op, _ in code if first <= at <= last]
    return Counter("WIDE" if op.startswith("IMAD.WIDE") else op.split(".")[0] for op in names)


def assumed(warpline, rounds, bits):
    """A warp's instructions for a word of each thread, from the model's utilisations."""
    row = json.loads(output(
        warpline, "rng", "--hw", "h100", "--q-len", "8192", "--heads", "33", "--rounds", rounds,
        "--bits", bits, "--set", "power.limit=10x", "--format", "json"))
    cycles = row["time_us"] * row["clock_mhz"] * 132
    warp_words = 8192**2 * 33 / 32 / 32
    per_cycle = {"issue": 4, "alu": 2, "imul": 1}  # a wide multiply takes two of its pipe's slots
    return {pipe: row[f"{pipe}_pct"] / 100 * cycles * rate / warp_words
            for pipe, rate in per_cycle.items()}


def usage_of(library, architecture, kernel):
    """The resources of each kernel whose name matches, such as {"REG": 32, "STACK": 0}."""
    listing = output("cuobjdump", "-res-usage", "-arch", architecture, library)
    found = re.findall(rf"Function \S*{kernel}\S*:\s+(.*)", listing)
    assert found, (architecture, kernel)
    return [{key: int(value) for key, value in re.findall(r"(\w+):(\d+)", line)} for line in found]


def modelled_room(warpline, hw):
    """The most CTAs of the mask kernel that corun can keep room for beside the roomy GEMM."""
    pair = "op,impl,m,n,k,q_len,heads\ngemm,roomy,4096,4096,4096,,\nrng,,,,,4096,8\n"
    ctas = 0
    while subprocess.run([warpline, "corun", "-", "--hw", hw, "--carve-out", str(ctas + 1)],
                         input=pair, text=True, capture_output=True, check=False).returncode == 0:
        ctas += 1
    return ctas


def check_roomy_gemm(warpline, library):
    """A trip multiplies a 128 x 256 tile by 128 bytes of k, and copies 48 KiB with 256 threads."""
    for architecture, hw in (("sm_80", "a100"), ("sm_90a", "h100"), ("sm_100a", "b200")):
        hopper = architecture == "sm_90a"
        kernels = {"ElementE1": "HGMMA", "ElementE3": "QGMMA"} if hopper else {"ElementE1": "HMMA"}
        listings = output("cuobjdump", "-sass", "-arch", architecture, library).split("Function : ")
        masks = usage_of(library, architecture, "philox_mask")
        assert not any(use["STACK"] for use in masks), (architecture, masks)
        mask = max(use["REG"] for use in masks)
        for element, multiply in kernels.items():
            name = rf"roomy_gemm\S*{element}"
            (loop,) = [loop_of(text) for text in listings if re.match(rf"\S*{name}", text)]
            # A warp's 64 x 64 x 64 takes 128 instructions of 16 x 8 x 16, and 32 loads of 16 x 16.
            expected = {multiply: 4 if hopper else 128, "LDSM": 0 if hopper else 32, "LDGSTS": 12,
                        "BAR": 1}
            assert {op: loop[op] for op in expected} == expected, (architecture, loop)
            (use,) = usage_of(library, architecture, name)
            assert use["STACK"] == use["LOCAL"] == 0, (architecture, use)
            # A scheduler has 512 registers a lane, for two GEMM warps and one of each mask CTA.
            room = (512 - 2 * math.ceil(use["REG"] / 8) * 8) // (math.ceil(mask / 8) * 8)
            assert room >= 2 and room == modelled_room(warpline, hw), (architecture, use, mask)


def main(warpline, library):
    if not shutil.which("cuobjdump") or not shutil.which("nvdisasm"):
        print("there is no cuobjdump and nvdisasm")
        sys.exit(77)
    check_roomy_gemm(warpline, library)
    checked = 0
    for architecture in ("sm_80", "sm_90a", "sm_100a"):
        listings = output("cuobjdump", "-sass", "-arch", architecture, library)
        for listing in listings.split("Function : ")[1:]:
            loop = loop_of(listing) if re.match(r"\S*(philox_mask|pipe_load)", listing) else None
            if re.match(r"\S*pipe_load", listing):
                assert loop.most_common(1)[0][1] == 256 and loop.total() <= 262, loop
            if not (mask := re.match(r"\S*philox_maskILi(7|10)ELj(\d+)", listing)):
                continue
            model = assumed(warpline, *mask.groups())
            place = (architecture, mask.groups(), loop, model)
            assert abs(loop["WIDE"] - model["imul"]) < 0.5, place
            assert abs(sum(loop[op] for op in ALU) / model["alu"] - 1) < 0.05, place
            assert abs(loop.total() / model["issue"] - 1) < 0.04, place
            checked += 1
    assert checked == 18, checked


if __name__ == "__main__":
    main(*sys.argv[1:])
