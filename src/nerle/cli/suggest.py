"""`nerle suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import Encoding, Field, InputFormat, Model, Overwrite
from nerle.console import say
from nerle.errors import NerleError

# What each tool imports.
_TOOLS = {".json": "label-studio", ".jsonl": "doccano"}


def suggest(
    raw: Annotated[list[Path], Argument(help="Files of unlabelled text, or folders of them.")],
    model: Model,
    output: Annotated[Path, Option("--output", "-o", help="A .json file for Label Studio, or .jsonl for doccano.")],
    count: Annotated[int, Option("--count", "-n", min=1, help="How many sentences to choose.")] = 200,
    exclude: Annotated[list[Path] | None, Option(help="Texts that are already labelled. May be repeated.")] = None,
    format: Annotated[str | None, Option(help="Another output format: any that nerle convert writes.")] = None,
    field: Field = None,
    encoding: Encoding = None,
    input_format: InputFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Choose the sentences most worth labelling next, and pre-label them.

    Example: nerle suggest notes.txt -m model -n 200 --exclude labelled.json -o next.json
    """
    from nerle.findings import Findings
    from nerle.formats import ReadOptions, list_files, read_texts
    from nerle.formats.output import check_output, choose_format, write_file
    from nerle.formats.paths import content_suffix
    from nerle.scripts import known_scripts, watch_scripts

    format = choose_format(output, format or _TOOLS.get(content_suffix(output)))
    files, excluded = list_files(raw), list_files(exclude or ())
    check_output(output, overwrite=overwrite, inputs=files + excluded)
    texts = read_texts(files, options=ReadOptions(field=field, encoding=encoding, format=input_format))
    recogniser, findings = nerle.load(model), Findings()
    texts = watch_scripts(texts, known_scripts(recogniser.vocabulary.keys), findings)
    chosen = nerle.suggest(texts, recogniser, count, exclude=read_texts(excluded))
    findings.report()
    if not chosen:
        raise NerleError("The raw text has no sentence of words that is not excluded. Give more raw text.")
    write_file(chosen, output, format=format, model_version=recogniser.version, overwrite=overwrite)
    if len(chosen) < count:
        say(f"The raw text has only {len(chosen):,} sentences that are unlike each other and not excluded.")
    say(
        f"Wrote {len(chosen):,} sentences ({sum(len(one.text) for one in chosen):,} characters) to {output} ({format})."
    )


COMMANDS = (suggest,)
