#!/usr/bin/env python3
"""Holds the program to the flags, keys and columns of released.toml: released_test.py WARPLINE."""

import csv
import re
import shlex
import subprocess
import sys
import unittest
from pathlib import Path

import tomllib

WARPLINE = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
RELEASED = tomllib.loads(Path(__file__).with_name("released.toml").read_text())


def output_of(command):
    words = [WARPLINE, *shlex.split(command)]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def rows_of(command):
    return list(csv.DictReader(output_of(command + " --format csv").splitlines()))


class Released(unittest.TestCase):
    def test_each_command_has_its_flags_and_they_take_the_same_words(self):
        for command, flags in RELEASED["flags"].items():
            entries = re.split(r"\n  (?:-\w,)?(?=--)", output_of(command + " --help"))[1:]
            words_of = {entry.split()[0]: set(re.findall(r"\w+", entry)) for entry in entries}
            for flag, _, choices in (text.partition("=") for text in flags):
                with self.subTest(command=command, flag=flag):
                    self.assertIn(flag, words_of)
                    self.assertLessEqual(set(choices.split("|")) - {""}, words_of[flag])

    def test_each_gpu_has_every_hardware_key_and_each_recipe_its_own(self):
        recipe_keys = set()
        for gpu in RELEASED["gpus"]:
            keys = {row["key"] for row in rows_of(f"hw show {gpu} --recipes")}
            self.assertEqual(set(RELEASED["keys"]["hardware"]) - keys, set(), gpu)
            recipe_keys |= keys
        released = {
            f"recipes.{kind}.{recipe}.{key}"
            for kind, recipes in RELEASED["recipes"].items()
            for recipe in recipes
            for key in RELEASED["keys"][kind]
        }
        self.assertEqual(released - recipe_keys, set())

    def test_each_command_prints_its_columns(self):
        for command, columns in RELEASED["columns"].items():
            with self.subTest(command=command):
                self.assertEqual(set(columns) - set(rows_of(command)[0]), set())


if __name__ == "__main__":
    unittest.main()
