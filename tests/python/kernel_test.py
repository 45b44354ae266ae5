"""A user's own kernel, whose file names its parameters."""

import unittest

import warpline
from support import ROOT

NORM = ROOT / "examples/kernels/norm_cast.toml"


class Kernel(unittest.TestCase):
    def test_sizes_are_keywords_or_a_dict(self) -> None:
        row = warpline.kernel(hw="h100", file=NORM, rows=64, dtype="bf16").rows[0]
        self.assertEqual((row["rows"], row["columns"], row["dtype"]), (64, 8192, "bf16"))
        sizes = {"rows": 64, "dtype": "bf16"}
        self.assertEqual(warpline.kernel(hw="h100", file=NORM, sizes=sizes).rows, [row])
        case = {"op": "kernel", "hw": "h100", "toml": NORM.read_text(), "sizes": sizes}
        self.assertEqual(warpline.predict([case]).rows[0]["time_us"], row["time_us"])
        with self.assertRaisesRegex(warpline.InputError, "did you mean 'rows'"):
            warpline.kernel(hw="h100", file=NORM, rowz=64)

    def test_a_sweep_takes_lists_of_files_and_of_sizes(self) -> None:
        swept = warpline.sweep("kernel", hw="b200", file=["gemm", "gemm_swiglu"], tile_m=[64, 128])
        self.assertEqual([row["tile_m"] for row in swept.rows], [64, 128, 64, 128])
        self.assertFalse(any(row["error"] for row in swept.rows))


if __name__ == "__main__":
    unittest.main()
