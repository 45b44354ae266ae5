"""Runs a command, from Python's arguments."""

import inspect
import os
import warnings
from collections.abc import Mapping
from typing import Any

from warpline import _core
from warpline._cases import Cases, json_lines, listed
from warpline._catalogue import COMMANDS, PREFIXES, RESERVED, Command, command_named
from warpline._errors import InputError, InputWarning
from warpline._result import Result
from warpline._values import Text, Value, refusal, texts_of

# The parameters that name a file of cases, and so also take the cases themselves.
CASE_FILES = frozenset(("file", "files", "cases"))


def call(command: Command, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Result:
    """Runs any command. Optimisers call this in a loop, so str and int values take a fast path."""
    if arguments:
        keywords = with_positionals(command, arguments, keywords)
    words: list[str] = []
    cases = None
    for key, value in keywords.items():
        if key in RESERVED:
            key = RESERVED[key]
        kind = type(value)
        if kind is str:
            words += key, value
        elif kind is int and value.bit_length() < 64:
            words += key, str(value)
        else:
            if key in CASE_FILES and not command.name.endswith("kernel"):  # its file is TOML
                value = listed(value)
                if holds_cases(key, value):
                    if cases is not None:
                        raise InputError(f"{key} must be a path, as other cases are given", key)
                    cases, value = value, "-"
            for text in texts_of(command, key, value):
                words += key, text

    result = _core.run(command.name, words, b"" if cases is None else json_lines(cases))
    if cases != []:  # the library would warn that there are none
        for message in result.warnings():
            warn_caller(message)
    # Only predict answers each case with one row.
    if cases and command.name.endswith("predict") and result.size() == len(cases):
        return Result(result, [dict(case) for case in cases])
    return Result(result)


def holds_cases(key: str, value: object) -> bool:
    """Whether the value is a list of cases. Under `files`, a list with no dict is one of paths."""
    if not isinstance(value, list):
        return False
    return key != "files" or any(isinstance(item, Mapping) for item in value)


def with_positionals(
    command: Command, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    named: dict[str, Any] = {}
    rest = list(arguments)
    for parameter in command.positionals():
        if not rest:
            break
        if parameter.name in keywords:
            raise InputError(f"{parameter.name} is given twice", parameter.name)
        if parameter.repeatable and len(rest) > 1:
            named[parameter.name], rest = rest, []
        else:
            named[parameter.name] = rest.pop(0)
    if not rest:
        return named | keywords
    if not command.parameters:
        _core.run(command.name, [], b"")  # raises the library's error for an unknown command
    raise refusal(f"{command.name}'s argument {len(named) + 1}", rest[0], "given by keyword")


def warn_caller(message: str) -> None:
    """Warns at the first line outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == "warpline":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, InputWarning, stacklevel=level)


def is_study_file(argument: object) -> bool:
    if not isinstance(argument, str):
        return isinstance(argument, os.PathLike)
    return argument not in COMMANDS and (argument.endswith(".toml") or os.path.exists(argument))


def run(command: str, /, *arguments: Value | Cases, **parameters: Value | Cases) -> Result:
    """Run any command, named as on the command line: "serve", "hw show" or "sweep gemm".

    Keywords are the CSV's names. Bad input raises InputError.
    """
    if not isinstance(command, str):
        raise refusal("command", command, "a name")
    while arguments and command.rpartition(" ")[2] in (*PREFIXES, "hw"):
        word, arguments = arguments[0], arguments[1:]
        if command.endswith("sweep") and is_study_file(word):
            parameters = {"study": word} | parameters
            break
        if not isinstance(word, str):
            raise refusal("command", word, "a name")
        command += " " + word
    return call(command_named(command), arguments, parameters)


def sweep(study: Text, /, **axes: Value) -> Result:
    """Run a command over a grid, with a row for each point.

    `study` is a command's name or a TOML file. Any parameter, and any value under `set`, may be a
    list, a range, an array or a generator. The last one given changes fastest. A point that cannot
    run is a row with an `error`.

        warpline.sweep("gemm", hw=["h100", "b200"], m=range(1, 1001), n=8192, k=8192)
    """
    return run("sweep", study, **axes)


def search(study: str, /, **parameters: Value | Cases) -> Result:
    """Find the fastest variants of a kernel or a layout, with a row for each.

    `warpline search STUDY --help` lists the parameters.

        warpline.search("attention", hw="b200", q_len=8192, heads=32, head_dim=128)
    """
    return run("search", study, **parameters)


def report(command: str, /, *arguments: Value | Cases, **parameters: Value | Cases) -> Result:
    """Run a command as `warpline report` does. The result's to_html() is the page.

    warpline.report("model", "llama3-70b", hw=["h100", "b200"], tp=8)
    """
    return run("report", command, *arguments, **parameters)
