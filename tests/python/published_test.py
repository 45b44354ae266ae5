"""What users are given to read: the stubs, the docs' code, the example and the help on failure."""

import re
import unittest
from pathlib import Path

import warpline
from support import ROOT, TestCase, python

# Under --strict an ignore that is not needed is an error, so each marks what must be refused.
TYPED = """
from pathlib import Path
import warpline

result: warpline.Result = warpline.gemm(hw=Path("a.toml"), m=4096.0, n="8K", k=64, sustained=True)
time: float = result.rows[0]["time_us"]
page: str = result.to_html()
warpline.gemm(group_m=[1, 2], dtype="fp8", set={"sm.count": 100, "l2.size": "2x"})
warpline.attention(pass_="backward")
warpline.moe(policy=["eplb", "metro"])
warpline.corun("gemm", "rng", hw="h100")
warpline.predict([{"op": "gemm", "m": 1}], hw="h100")
warpline.sweep("gemm", hw=["h100"], m=range(1, 9), set={"dram.bandwidth": ["1x", "2x"]})
warpline.report("model", "llama3-8b", tp=8)
warpline.gemm(head_dim=1)  # type: ignore[call-arg]
warpline.gemm(m=[1])  # type: ignore[arg-type]
warpline.gem()  # type: ignore[attr-defined]
"""


def documented_code() -> str:
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    return "".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL))


class Published(TestCase):
    def test_the_stubs_take_good_calls_and_refuse_bad_ones(self) -> None:
        Path("typed.py").write_text(TYPED)
        # mypy would spend far longer on these packages than on ours.
        Path("mypy.ini").write_text(
            "[mypy]\n[mypy-pandas.*,scipy.*]\n"
            "follow_imports = skip\nfollow_imports_for_stubs = true\n"
        )
        stub = Path(warpline.__file__).with_suffix(".pyi")
        done = python("-m", "mypy", "--strict", "typed.py", "examples/power_budget.py", stub)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertTrue(stub.with_name("py.typed").exists())

    def test_the_docs_code_runs(self) -> None:
        self.assertIn("warpline.sweep", documented_code())
        done = python("-W", "error::UserWarning", "-c", documented_code())
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_example_gains_speed_within_its_budget(self) -> None:
        done = python("examples/power_budget.py", "--budget", "600")
        self.assertEqual(done.returncode, 0, done.stderr)
        found = re.search(r"([\d.]+)x as fast, at ([\d.]+) W", done.stdout)
        assert found, done.stdout
        self.assertGreater(float(found[1]), 1)
        self.assertLessEqual(float(found[2]), 600)

    def test_a_failed_install_names_every_debian_package(self) -> None:
        needed = re.search(r"program_packages=\(([^)]*)", (ROOT / "scripts/setup.sh").read_text())
        named = re.search(r'apt-get install([^"]*)', (ROOT / "pyproject.toml").read_text())
        assert needed and named
        self.assertEqual(set(needed[1].split()) - set(named[1].split()), set())


if __name__ == "__main__":
    unittest.main()
