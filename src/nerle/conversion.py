"""`nerle convert`."""

from itertools import chain
from pathlib import Path

from nerle.errors import NerleError
from nerle.findings import Findings
from nerle.formats import ReadOptions, StrPath, list_files, read_files
from nerle.formats.output import check_output, choose_format, write_file, write_standard_output
from nerle.formats.paths import STANDARD_STREAM, display_name
from nerle.formats.reading import Reading, Wanted


def convert(
    source: StrPath,
    output: StrPath,
    *,
    format: str | None = None,
    scheme: str | None = None,
    options: ReadOptions | None = None,
    overwrite: bool = False,
) -> Findings:
    """Rewrites a file or folder in another format. Says, and returns, what was put right and what could not be held."""
    files, path = list_files([source]), None if str(output) == STANDARD_STREAM else Path(output)
    format = choose_format(path, format)
    if path:
        check_output(path, overwrite=overwrite, inputs=files)
    reading = Reading(Wanted.EITHER, options or ReadOptions())
    findings = reading.findings
    documents = read_files(files, reading)
    first = next(documents, None)
    if first is None:
        findings.report()
        raise NerleError(f"{display_name(Path(source))} has no texts to convert. Check the path.")
    if path:
        write_file(
            chain([first], documents), path, format=format, scheme=scheme, findings=findings, overwrite=overwrite
        )
    else:
        write_standard_output(chain([first], documents), format=format, scheme=scheme, findings=findings, inputs=files)
    findings.report()
    return findings
