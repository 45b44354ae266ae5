#!/usr/bin/env python3
"""Writes expert dumps in many ways with pickle, zipfile and NumPy, and has `moe` read them.

Usage: dumps_test.py WARPLINE. Stand-ins with PyTorch's names pickle as its tensors do.
"""

import collections
import io
import json
import pickle
import subprocess
import sys
import tempfile
import types
import unittest
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

try:
    import numpy as np
except ImportError:
    sys.exit(77)

WARPLINE = sys.argv.pop(1)
MODEL = Path(__file__).parent / "dumps/sglang-dump/config.json"  # 3 layers, 8 experts, top 2
STORAGES = {"int8": "Char", "int16": "Short", "int32": "Int", "int64": "Long", "uint8": "Byte",
            "float16": "Half", "float32": "Float", "float64": "Double", "bool": "Bool"}

RANDOM = np.random.default_rng(1)
COUNTS = RANDOM.integers(1, 6, (4, 3, 8)) ** 3 * np.array([0, 1, 1])[:, None]
PICKS = np.argsort(RANDOM.random((40, 3, 8)) * np.arange(1, 9))[..., :2]
PICKS[:, 0] = 0


def named(module: str, name: str) -> type:
    """A class that pickles as that module's attribute."""
    holder = sys.modules.setdefault(module, types.ModuleType(module))
    if not hasattr(holder, name):
        setattr(holder, name, type(name, (), {"__module__": module}))
    found: type = getattr(holder, name)
    return found


named("torch", "Tensor")


class Tensor:
    """`view` lies within `base`. The other arguments overrule what the view says of itself."""

    def __init__(self, view: Any, base: Any = None, **told: Any) -> None:
        self.base = np.ascontiguousarray(view) if base is None else base
        view = self.base if base is None else view
        start = view.ctypes.data - self.base.ctypes.data
        self.told = {"offset": start // view.itemsize, "shape": view.shape,
                     "strides": tuple(step // view.itemsize for step in view.strides)} | told

    def __reduce__(self) -> tuple[Any, ...]:
        common = (self.base, *self.told.values(), False, collections.OrderedDict())
        if self.base.dtype.name in STORAGES:
            return named("torch._utils", "_rebuild_tensor_v2"), common
        return (named("torch._utils", "_rebuild_tensor_v3"),
                (*common, named("torch", self.base.dtype.name)))


def torch_save(value: Any, protocol: int = 2, method: int = zipfile.ZIP_STORED) -> bytes:
    storages: list[Any] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, item: Any) -> Any:
            if not isinstance(item, np.ndarray):
                return None
            storages.append(item)
            kind = named("torch", STORAGES.get(item.dtype.name, "Untyped") + "Storage")
            return "storage", kind, str(len(storages) - 1), "cuda:0", item.size

    pickled, archive = io.BytesIO(), io.BytesIO()
    Pickler(pickled, protocol).dump(value)
    with zipfile.ZipFile(archive, "w", method) as members:
        members.writestr("dump/data.pkl", pickled.getvalue())
        big = any(storage.dtype.byteorder == ">" for storage in storages)
        members.writestr("dump/byteorder", "big" if big else "little")
        for key, storage in enumerate(storages):
            members.writestr(f"dump/data/{key}", storage.tobytes())
    return archive.getvalue()


def stat_dump(counts: Tensor, **how: Any) -> bytes:
    return torch_save({"rank": 0, "other": [Tensor(np.ones(3)), 1 << 70, {2.5}, b"x"],
                       "logical_count": counts, "average_utilization_rate_over_window": None},
                      **how)


def numpy_save(*array: Any, save: Any = np.save, **arrays: Any) -> bytes:
    file = io.BytesIO()
    save(file, *array, **arrays)
    return file.getvalue()


def token_lines(picks: Any, layers: tuple[int, ...] = (1, 2)) -> bytes:
    return "\n".join(json.dumps({"layer": layer, "topk_ids": token[layer].tolist()})
                     for layer in layers for token in picks).encode()


def moe(load: bytes) -> "subprocess.CompletedProcess[bytes]":
    """The load comes through a pipe, so that its name is the same in every answer."""
    return subprocess.run([WARPLINE, "moe", "--hw", "h100", "--model", MODEL, "--gpus", "2",
                           "--batch", "8", "--draws", "8", "--format", "csv",
                           "--load", "/dev/stdin"],
                          input=load, capture_output=True, check=False)


class Dumps(unittest.TestCase):
    def expect_like(self, text: bytes, dumps: dict[str, bytes]) -> None:
        right = moe(text)
        self.assertEqual(right.returncode, 0, right.stderr)
        for name, dump in dumps.items():
            with self.subTest(name):
                answer = moe(dump)
                self.assertEqual(answer.stdout, right.stdout, answer.stderr)

    def test_the_answer_follows_the_load(self) -> None:
        self.assertNotEqual(moe(numpy_save(COUNTS)).stdout, moe(numpy_save(COUNTS[:2])).stdout)

    def test_the_sample_files(self) -> None:
        for pattern, table in [("*/*.pt", "right_counts.csv"), ("*/*.npy", "right_tokens.csv")]:
            (dump,) = MODEL.parents[1].glob(pattern)
            self.expect_like(dump.with_name(table).read_bytes(), {dump.name: dump.read_bytes()})

    def test_counts(self) -> None:
        dumps = {kind: stat_dump(Tensor(COUNTS.astype(kind)))
                 for kind in
                 ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", ">i2", ">i4", ">u8"]}
        dumps |= {f"protocol {protocol}": stat_dump(Tensor(COUNTS), protocol=protocol)
                  for protocol in range(1, 6)}
        turned = np.ascontiguousarray(COUNTS.T)
        padded = np.full((6, 3, 20), -1)
        padded[1:5, :, 3:19:2] = COUNTS
        with mock.patch.multiple(zipfile, ZIP64_LIMIT=0, ZIP_FILECOUNT_LIMIT=0):
            dumps["zip64"] = stat_dump(Tensor(COUNTS))
        self.assertIn(b"PK\6\6", dumps["zip64"])
        self.expect_like(json.dumps(COUNTS.tolist()).encode(), dumps | {
            "transposed": stat_dump(Tensor(turned.T, turned)),
            "offset and gaps": stat_dump(Tensor(padded[1:5, :, 3:19:2], padded)),
            "two axes": stat_dump(Tensor(COUNTS.sum(0))),
            "deflated": stat_dump(Tensor(COUNTS), method=zipfile.ZIP_DEFLATED),
            "bare tensor": torch_save(Tensor(COUNTS)),
            "ordered dict": torch_save(collections.OrderedDict(logical_count=Tensor(COUNTS))),
            "npy": numpy_save(COUNTS),
            "npy of two axes": numpy_save(COUNTS.sum(0)),
            "npz": numpy_save(save=np.savez, other=PICKS, logical_count=COUNTS)})

    def test_tokens(self) -> None:
        dumps = {kind: numpy_save(PICKS.astype(kind))
                 for kind in
                 ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i2", ">u4", ">i8"]}
        self.expect_like(token_lines(PICKS), dumps | {
            "fortran order": numpy_save(np.asfortranarray(PICKS)),
            "dense layer of -1": numpy_save(PICKS - np.array([1, 0, 0])[:, None]),
            "npz": numpy_save(PICKS, save=np.savez_compressed),
            "tensor": torch_save(Tensor(PICKS))})

    def test_tokens_of_one_layer(self) -> None:
        self.expect_like(token_lines(PICKS[:, 1:], (0,)), {"two axes": numpy_save(PICKS[:, 1])})

    def test_unrecorded_tokens_are_left_out_with_a_warning(self) -> None:
        dump = numpy_save(np.concatenate([PICKS[:2] * 0, PICKS, PICKS[:1] * 0 - 1]))
        self.expect_like(token_lines(PICKS), {"padded": dump})
        self.assertIn(b"left out 3 tokens", moe(dump).stderr)

    def test_nothing_in_a_pickle_runs(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            mark = Path(folder) / "mark"

            class Marker:
                def __reduce__(self) -> tuple[Any, ...]:
                    return open, (str(mark), "w")

            dump = torch_save({"note": Marker(), "logical_count": Tensor(COUNTS)})
            self.assertEqual(moe(dump).returncode, 0)
            self.assertFalse(mark.exists())

    def test_refusals(self) -> None:
        twice, stray = PICKS.copy(), PICKS.copy()
        twice[5, 2] = 3
        stray[7, 1, 0] = -4
        for dump, cause in [
            (torch_save({"records": [{"global_physical_count": Tensor(COUNTS[0])}]}),
             "mode per_pass; record with --expert-distribution-recorder-mode stat"),
            (torch_save({"records": [{"topk_ids_of_layer": Tensor(PICKS)}]}), "mode per_token;"),
            (torch_save({"weight": Tensor(COUNTS)}), "it has no logical_count"),
            (torch_save({"logical_count": COUNTS.tolist()}), "logical_count: it is not a plain"),
            (torch_save({"logical_count": 1}, protocol=0), "protocol 0"),
            (pickle.dumps({"logical_count": 1}), "bare pickle"),
            (stat_dump(Tensor(COUNTS), method=zipfile.ZIP_BZIP2), "compression method 12"),
            (stat_dump(Tensor(COUNTS > 0)), "type 'BoolStorage'"),
            (stat_dump(Tensor(COUNTS[None])), "shape (1, 4, 3, 8) is neither"),
            (stat_dump(Tensor(COUNTS[:0])), "shape (0, 3, 8) holds no elements"),
            (stat_dump(Tensor(COUNTS, offset=1)), "needs 776 bytes of data, and it has 768"),
            (stat_dump(Tensor(COUNTS, strides=(24, -8, 1))), "negative"),
            (stat_dump(Tensor(COUNTS, shape=(1 << 40, 3, 8), strides=(0, 8, 1))), "limit of 2^28"),
            (stat_dump(Tensor(COUNTS, shape=(1 << 25, 2), strides=(0, 1))), "limit of 2^16 layers"),
            (stat_dump(Tensor(-COUNTS)), "step 0, layer 1, expert 0: a count must be from 0"),
            (stat_dump(Tensor(COUNTS * np.nan)), "not 'nan'"),
            (stat_dump(Tensor(COUNTS * 0)), "no layer has any tokens"),
            (stat_dump(Tensor(COUNTS[..., :6])), "it has 6 experts"),
            (numpy_save(COUNTS[..., :3]), "shape (4, 3, 3) ends in 3"),
            (numpy_save(twice), "token 5, layer 2: this token picks expert 3 twice"),
            (numpy_save(stray), "token 7, layer 1: expert"),
            (numpy_save(PICKS * 2), "it has 15 experts"),
            (numpy_save(np.array([PICKS, PICKS[1:]], object)), "type '|O' is not supported"),
            (numpy_save(save=np.savez, a=PICKS, b=PICKS), "it has 2 arrays"),
        ]:
            with self.subTest(cause):
                answer = moe(dump)
                self.assertEqual((answer.returncode, answer.stdout), (2, b""))
                self.assertIn(cause, answer.stderr.decode())


if __name__ == "__main__":
    unittest.main()
