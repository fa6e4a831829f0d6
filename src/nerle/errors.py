"""The one error that nerle raises for a user's mistake."""

from importlib.util import find_spec


class NerleError(Exception):
    """Says where the fault is, what it is and what to do about it."""


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise NerleError(
                f"This needs nerle's '{extra}' extra ({module} is not installed). "
                f"Install nerle[{extra}]: in a clone of nerle, run pip install '.[{extra}]'"
            )
