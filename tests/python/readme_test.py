"""Every command in the README and in docs/commands.md gives the same answer from Python."""

import re
import shlex
import unittest
import warnings
from pathlib import Path
from typing import Any

import warpline
from support import ROOT, TestCase, program

SHARED = ROOT.parent / "shared"
# Public data stands in for the reader's files. A line that needs one that is absent is skipped.
READERS_FILES = {
    "trace.json.gz": SHARED / "files/torch-trace/h100_qwen1.5_0.5b.json.gz",
    "config.json": SHARED / "files/configs/Meta-Llama-3.1-70B/config.json",
}


def readme_commands() -> list[str]:
    text = "".join((ROOT / page).read_text("utf-8") for page in ("README.md", "docs/commands.md"))
    return re.findall(r"^(?:scripts/run|(?:build/)?warpline) ([a-z].*)", text, re.MULTILINE)


def python_value(text: str) -> Any:
    """As one would write it in Python: a number as a number, and "a,b" as a list."""
    if "," in text:
        return [python_value(item) for item in text.split(",")]
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text) if "." in text else int(text)
    return text


def ask_in_python(line: str) -> warpline.Result:
    name, *words = shlex.split(line, comments=True)
    arguments, keywords = [], {}
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            arguments.append(word)
        elif word == "--set":
            key, _, text = words.pop(0).partition("=")
            keywords.setdefault("set", {})[key] = python_value(text)
        else:
            key = "output" if word == "-o" else word[2:].replace("-", "_")
            is_bare = not words or words[0].startswith("--")
            keywords[key] = True if is_bare else python_value(words.pop(0))
    if name == "hw":
        name += "_" + arguments.pop(0)
    function = getattr(warpline, "import_" if name == "import" else name)
    return function(*arguments, **keywords)


class Readme(TestCase):
    def test_every_command(self) -> None:
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", warpline.InputWarning)
        absent = {name for name, path in READERS_FILES.items() if not path.exists()}
        for name, path in READERS_FILES.items():
            Path(name).symlink_to(path)
        self.assertGreater(len(readme_commands()), 8)
        for line in readme_commands():
            with self.subTest(line):
                if absent.intersection(line.split()):
                    self.skipTest("its file is absent")
                self.assert_same_answer(line)

    def assert_same_answer(self, line: str) -> None:
        result = ask_in_python(line)
        output = re.search(r" -o (\S+)", line)
        if not output:
            self.assert_as_command(result, line)
            self.assertEqual(str(result) + "\n", program(line + " --format table").stdout)
            return
        path = Path(output[1])
        written = path.read_text(encoding="utf-8")
        path.unlink()
        self.assertEqual(program(line).returncode, 0)
        self.assertEqual(written, path.read_text(encoding="utf-8"))
        if path.suffix == ".html":
            self.assertEqual(result.to_html(), written)


if __name__ == "__main__":
    unittest.main()
