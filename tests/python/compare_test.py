"""warpline.compare, whose candidates may be strings, paths or dicts."""

import unittest
from pathlib import Path

import warpline
from support import TestCase

MIX = "examples/decode_mix.csv"


class Compare(TestCase):
    def test_answers_as_the_command(self) -> None:
        wide = Path("examples/hardware/wide_memory.toml")
        result = warpline.compare(
            MIX, hw="h100", price=2, try_=["sm.count=2x", wide, {"hw": "b200", "price": 5}]
        )
        tries = f"--try sm.count=2x --try {wide} --try 'hw=b200;price=5'"
        self.assert_as_command(result, f"compare {MIX} --hw h100 --price 2 {tries}")
        self.assertIn("The effect of a 10% change", result.to_html())

    def test_sensitivity(self) -> None:
        result = warpline.compare(MIX, hw="h100", sensitivity=True)
        self.assert_as_command(result, f"compare {MIX} --hw h100 --sensitivity")

    def test_cases_in_a_list_and_one_candidate(self) -> None:
        case = {"op": "gemm", "m": 16, "n": 8192, "k": 8192}
        rows = warpline.compare([case | {"weight": 3}], hw="h100", try_={"hw": "b200"}).rows
        once = warpline.predict([case], hw="b200").rows[0]["time_us"]
        self.assertAlmostEqual(rows[1]["time_us"], 3 * once, places=3)

    def test_bad_input_carries_its_key(self) -> None:
        case = {"op": "gemm", "m": 64, "n": 64, "k": 64}
        for key, cases, change in (
            ("weight", [case | {"weight": -1}], "b200"),
            ("sm.count", [case], {"sm.count": 0}),
            ("try", [case], 2.5),
        ):
            with self.subTest(key), self.assertRaises(warpline.InputError) as caught:
                warpline.run("compare", cases, hw="h100", try_=change)
            self.assertEqual(caught.exception.key, key)


if __name__ == "__main__":
    unittest.main()
