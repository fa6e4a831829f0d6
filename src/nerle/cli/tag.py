"""`nerle tag`."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, style

from nerle.cli.options import Encoding, Field, InputFormat, Model, OutputFormat, Overwrite, Scheme
from nerle.console import printable, progress_bar, say, show
from nerle.document import Document
from nerle.errors import NerleError

if TYPE_CHECKING:
    from nerle.jobs import Job
    from nerle.shards import Cluster

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def tag(
    model: Model,
    files: Annotated[
        list[Path] | None, Argument(help="Text, JSONL, CSV, xlsx, Parquet or column files, or folders of them.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to tag, in place of files.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file to write or, for a folder of shards, a folder.")
    ] = None,
    format: OutputFormat = None,
    scheme: Scheme = None,
    min_score: Annotated[float, Option(min=0, max=1, metavar="P", help="Leave out entities that score less.")] = 0.0,
    threads: Annotated[
        int | None,
        Option(min=1, metavar="N", help="By default, one for each usable core; one for each worker with --ray."),
    ] = None,
    rejects: Annotated[
        Path | None, Option(help="Write bad records to this file and go on, instead of stopping.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Share a folder's shards out on Ray: HOST:PORT, auto or local.")
    ] = None,
    field: Field = None,
    encoding: Encoding = None,
    input_format: InputFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Find entities. Reads standard input when given neither files nor --text.

    Example: nerle tag -m zh --text "李克强总理访问了蒙古国。"
    """
    from nerle.formats import ReadOptions, list_files
    from nerle.formats.output import check_output, choose_format, names_format, write_file, write_standard_output
    from nerle.jobs import Job, open_rejects

    if files and text:
        raise NerleError("Both files and --text were given. Give one or the other.")
    if math.isnan(min_score):
        raise NerleError("--min-score is not a number. Give one from 0 to 1.")
    options = ReadOptions(field, encoding, None, input_format)
    output = None if str(output) == "-" else output
    if files and len(files) == 1 and files[0].is_dir() and output and (output.is_dir() or not names_format(output)):
        threads = threads or (None if ray is None else 1)
        job = Job.load(model, options, min_score, threads)
        with _cluster(ray, output, threads or 1) as cluster:
            _tag_folder(job, files[0], output, format, scheme, rejects, cluster, overwrite=overwrite)
        return
    if ray is not None:
        raise NerleError("--ray shares out the files of a folder. Give one folder, and another to write with -o.")

    inputs = [] if text else list_files(files or ["-"])
    is_coloured = output is None and format is None and sys.stdout.isatty()
    format = choose_format(output, format)
    for path in filter(None, (output, rejects)):
        check_output(path, overwrite=overwrite, inputs=inputs)
    if output and rejects and output.resolve() == rejects.resolve():
        raise NerleError(f"{output} is given for both the output and the rejects. Choose two names.")
    job = Job.load(model, options, min_score, threads)
    if is_coloured and not (files or text) and sys.stdin.isatty():
        say("Type a text and press Enter. Ctrl-D ends.")
        for line in sys.stdin:
            show(_coloured(next(job.tagged([Document(line.rstrip("\n"))])), job.recogniser.labels))
        job.findings.report()
        return
    with _progress(job, inputs if output else []), open_rejects(rejects) as rejected:
        tagged = job.tagged(map(Document, text) if text else job.read(inputs, rejected))
        if output is not None:
            write_file(
                tagged, output, format=format, scheme=scheme, model_version=job.recogniser.version, overwrite=overwrite
            )
        elif is_coloured:
            for document in tagged:
                show(_coloured(document, job.recogniser.labels))
        else:
            write_standard_output(
                tagged, format=format, scheme=scheme, model_version=job.recogniser.version, inputs=inputs
            )
    job.findings.report()
    if rejected is not None:
        say(_rejected(rejected.count, rejects))


@contextmanager
def _cluster(address: str | None, output: Path, cores: int) -> Iterator["Cluster | None"]:
    if address is None:
        yield None
        return
    from nerle.integrations.ray_data import connected, tag_on_cluster

    with connected(address):
        yield partial(tag_on_cluster, output=output, cores=cores)


def _tag_folder(
    job: "Job",
    source: Path,
    output: Path,
    format: str | None,
    scheme: str | None,
    rejects: Path | None,
    cluster: "Cluster | None",
    *,
    overwrite: bool,
) -> None:
    from nerle.formats.output import check_output
    from nerle.shards import plan_shards, rejects_are_ours, tag_shards

    shards = plan_shards(source, output, format)
    inputs = [shard.source for shard in shards]
    if rejects is not None:
        if any(rejects.resolve().is_relative_to(folder.resolve()) for folder in (source, output)):
            raise NerleError(f"{rejects} would be taken for a shard. Put it outside {source} and {output}.")
        check_output(rejects, overwrite=overwrite or rejects_are_ours(output, rejects), inputs=inputs)
    with _progress(job, inputs):
        done = tag_shards(
            job, shards, output, format=format, scheme=scheme, rejects=rejects, overwrite=overwrite, elsewhere=cluster
        )
    job.findings.report()
    ending = "" if rejects is None else " " + _rejected(done.rejected, rejects)
    say(f"Shards written to {output}: {done.written:,}. Skipped as already finished: {done.skipped:,}.{ending}")


def _rejected(count: int, path: Path | None) -> str:
    return f"Rejected records: {count:,}" + (f", listed in {path}." if count else ".")


@contextmanager
def _progress(job: "Job", files: list[Path]) -> Iterator[None]:
    total, done = sum(file.stat().st_size for file in files if file.is_file()) if sys.stderr.isatty() else 0, 0
    if not total:
        yield
        return
    with progress_bar("Tagging") as update:

        def advance(size: int) -> None:
            nonlocal done
            done += size
            update(done / total)

        job.advance = advance
        yield


def _coloured(document: Document, labels: tuple[str, ...]) -> str:
    parts, done = [], 0
    for entity in document.entities:
        colour = _COLOURS[labels.index(entity.label) % len(_COLOURS)]
        parts += [
            printable(document.text[done : entity.start]),
            style(f"[{printable(entity.text)}", fg=colour, bold=True),
            style(f" {printable(entity.label)} {entity.score:.2f}]", fg=colour),
        ]
        done = entity.end
    return "".join([*parts, printable(document.text[done:])])


COMMANDS = (tag,)
