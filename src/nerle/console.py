"""Results on standard output; messages and progress bars on standard error."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_QUIET = threading.Event()


def printable(text: str) -> str:
    """`text` with whatever a terminal would obey written out as an escape."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def keep_quiet() -> None:
    """For a process whose progress and results another one reports."""
    _QUIET.set()


def say(message: str, *, is_error: bool = False) -> None:
    if is_error or not _QUIET.is_set():
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def standard_output() -> Iterator[BinaryIO]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = "standard output"
            # Python flushes again as it exits, and would report the same fault in its own way.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def show(result: str) -> None:
    """Prints in UTF-8 whatever the locale, as files are written."""
    if _QUIET.is_set():
        return
    with standard_output() as stream:
        stream.write(f"{result}\n".encode("utf-8", "backslashreplace"))


def show_json(value: Any) -> None:
    show(json.dumps(value))


def as_time(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. The bar shows only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    console = Console(stderr=True)
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=_QUIET.is_set() or not console.is_terminal,
    ) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda done: bar.update(task, completed=done)
