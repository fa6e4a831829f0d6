"""Inner loops that Numba compiles, but only once that pays."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The interpreter takes about as long over this many steps as Numba takes to import.
_STEPS_WORTH_COMPILING = 400_000


class Kernel(Generic[Parameters, Result]):
    """A function that runs either as it is written or compiled. Kernels may call each other."""

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self._function = function
        self._steps = 0

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self._function(*args, **kwargs)

    @cached_property
    def compiled(self) -> Callable[Parameters, Result]:
        import numba

        # Leaving out "nnan" and "ninf" keeps -inf meaningful.
        options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
        dispatcher: Any = numba.njit(**options)(self._function)
        with suppress(RuntimeError):  # no writable folder: compile in each process
            dispatcher.enable_caching()
        compiled: Callable[Parameters, Result] = dispatcher
        return compiled

    def for_steps(self, steps: int) -> Callable[Parameters, Result]:
        """The quicker form for a job of `steps` inner iterations, counting the jobs before it."""
        self._steps += steps
        return self.compiled if self._steps > _STEPS_WORTH_COMPILING else self._function

    @property
    def _numba_type_(self) -> Any:
        # Numba reads this when one kernel names another.
        return self.compiled._numba_type_  # type: ignore[attr-defined]
