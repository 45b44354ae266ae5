"""Makes a function of each command that the library lists."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from warpline._catalogue import COMMANDS, PREFIXES, Command, Parameter, python_name
from warpline._result import Result
from warpline._run import CASE_FILES, call


def commands_with_functions() -> dict[str, Command]:
    """By function name. It leaves out the commands under report, search and sweep."""
    return {
        python_name(name): command
        for name, command in COMMANDS.items()
        if name.split()[0] not in PREFIXES
    }


def describe(parameter: Parameter) -> str:
    if parameter.name == "set":
        return 'changes to the hardware, as {"dram.bandwidth": "2x"}; hw_show() lists the keys'
    if parameter.name == "try":
        return 'the candidates, each a string or a dict: ["hw=b200", {"sm.count": "2x", "price": 3}]'
    text = parameter.help
    if any(choice not in text for choice in parameter.choices):
        text += ": " + ", ".join(parameter.choices)
    if parameter.name in CASE_FILES and parameter.positional:
        text += ". Cases may also be a list of dicts or a DataFrame"
    return text


def docstring(command: Command) -> str:
    lines = [command.summary.rstrip(".") + ".", ""]
    if command.parameters:
        lines.append("Args:")
        for name, parameter in command.parameters.items():
            lines.append(f"    {python_name(name)}: {describe(parameter)}")
        lines.append("")
    lines.append("Returns a Result. None stands for a default. Bad input raises InputError.")
    if command.examples:
        examples = "\n".join("warpline " + example for example in command.examples)
        lines += ["", "On the command line:", textwrap.indent(examples, "    ")]
    return "\n".join(lines)


def signature(command: Command) -> inspect.Signature:
    """The library knows the defaults and what is required, so every default here is None."""
    kinds = inspect.Parameter
    parameters = []
    for name, parameter in command.parameters.items():
        if parameter.positional and parameter.repeatable:
            parameters.append(kinds(python_name(name), kinds.VAR_POSITIONAL))
        else:
            kind = kinds.POSITIONAL_OR_KEYWORD if parameter.positional else kinds.KEYWORD_ONLY
            parameters.append(kinds(python_name(name), kind, default=None))
    parameters.sort(key=lambda parameter: parameter.kind)
    return inspect.Signature(parameters, return_annotation=Result)


def make_function(name: str, command: Command) -> Callable[..., Result]:
    def function(*arguments: Any, **keywords: Any) -> Result:
        return call(command, arguments, keywords)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "warpline"
    function.__doc__ = docstring(command)
    function.__dict__["__signature__"] = signature(command)
    return function
