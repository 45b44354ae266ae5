"""How long does this take on a GPU, what limits it, and what if?

Each command of the `warpline` program is a function here, and each returns a Result:

    result = warpline.gemm(hw="h100", m=4096, n=8192, k=8192, set={"dram.bandwidth": "2x"})
    result.rows[0]["time_us"]

Keywords and the rows' keys are the names in the command's CSV. Bad input raises InputError.
"""

from warpline import _core, _functions
from warpline._errors import InputError, InputWarning
from warpline._result import Result
from warpline._run import report, run, search, sweep

__version__ = _core.version()
__all__ = ["InputError", "InputWarning", "Result", "report", "run", "search", "sweep"]

for _name, _command in _functions.commands_with_functions().items():
    globals()[_name] = _functions.make_function(_name, _command)
    __all__ += [_name]  # noqa: PLE0604
