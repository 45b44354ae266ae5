"""Writes __init__.pyi, with the types of each command's function: write_stubs.py PACKAGE_FOLDER."""

import inspect
import sys
import textwrap
from pathlib import Path

PACKAGE = Path(sys.argv[1])
sys.path.insert(0, str(PACKAGE.parent))

import warpline
from warpline._catalogue import Command, Parameter, python_name
from warpline._core import Type
from warpline._functions import commands_with_functions, docstring, signature
from warpline._run import CASE_FILES

IMPORTS = """\
from collections.abc import Iterable
from typing import Literal

from warpline._cases import Cases
from warpline._errors import InputError, InputWarning
from warpline._result import Result
from warpline._run import report, run, search, sweep
from warpline._values import Change, Number, Settings, Text

__version__: str
"""


def annotation(parameter: Parameter) -> str:
    if parameter.name in ("set", "sizes"):
        return "Settings"
    if parameter.name == "try":
        return "Change | Iterable[Change]"
    if parameter.name in CASE_FILES:
        return "Cases | Iterable[Text]" if parameter.repeatable else "Cases"
    if parameter.type is Type.flag:
        return "bool | Number"  # NumPy's bool is not Python's
    if parameter.type is Type.list:
        return "Number | Iterable[Number]"
    if parameter.type is not Type.text:
        return "Number | Iterable[Number]" if parameter.repeatable else "Number"
    # An editor offers the choices, but a command may also take a file or a list of them.
    choices = f"Literal{parameter.choices} | " if parameter.choices else ""
    return choices + "Text | Iterable[Text]"


def quoted(text: str) -> str:
    return '"""' + text.replace("\\", "\\\\").replace('"""', r"\"\"\"") + '\n"""'


def stub(name: str, command: Command) -> str:
    types = {python_name(key): annotation(value) for key, value in command.parameters.items()}
    lines = []
    has_star = False
    for parameter in signature(command).parameters.values():
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            lines.append(f"*{parameter.name}: {types[parameter.name]},")
            has_star = True
            continue
        if parameter.kind is inspect.Parameter.KEYWORD_ONLY and not has_star:
            lines.append("*,")
            has_star = True
        lines.append(f"{parameter.name}: {types[parameter.name]} | None = None,")
    if name == "kernel":  # its file names further parameters
        lines.append("**named_sizes: bool | Number | None,")
    parameters = "".join(f"    {line}\n" for line in lines)
    body = textwrap.indent(quoted(docstring(command)), "    ")
    return f"def {name}(\n{parameters}) -> Result:\n{body}\n"


def main() -> None:
    parts = [quoted((warpline.__doc__ or "").strip()) + "\n", IMPORTS]
    parts.append(f"__all__ = {warpline.__all__}\n")
    parts += [stub(name, command) for name, command in commands_with_functions().items()]
    (PACKAGE / "__init__.pyi").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
