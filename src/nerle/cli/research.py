"""`nerle recipes`, `nerle experiment` and `nerle vectors`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import Overwrite
from nerle.cli.training import Settings


def recipes(
    name: Annotated[str | None, Argument(help="The recipe to print. Without it, all are listed.")] = None,
    settings: Settings = None,
) -> None:
    """List the recipes, or print one with every setting written out.

    Example: nerle recipes lm-att > mine.toml
    """
    from nerle.recipes import choose_recipe, parse_overrides, recipe_names

    if name is not None:
        print(choose_recipe(name, parse_overrides(settings or ())).as_toml(), end="")
        return
    for each in recipe_names():
        print(f"{each:14} {choose_recipe(each).resolve('by_word').description}")


def experiment(
    file: Annotated[Path, Argument(help="A TOML file naming the data, variants and seeds.")],
    output: Annotated[Path | None, Option("--output", "-o", help="By default, FILE without its suffix.")] = None,
    data: Annotated[Path | None, Option(help="Where the file's data paths start; by default, beside it.")] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Runs side by side; by default, one a core.")] = None,
) -> None:
    """Train variants times seeds, and write tables that compare them. Finished runs are kept.

    Example: nerle experiment gate.toml
    """
    nerle.experiment(file, output, data=data, jobs=jobs)
    print(((output or file.with_suffix("")) / "results.md").read_text("utf-8"), end="")


def vectors(
    pretrained: Annotated[str, Argument(help="A pretraining folder, or a bundled one's name.")],
    output: Annotated[Path, Option("--output", "-o", help="The text file to write.")],
    header: Annotated[bool, Option("--word2vec/--glove", help="With word2vec's first line, or without.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Export a pretraining's word vectors as text. To import some, use --set vectors.file=FILE.

    Example: nerle vectors pretrained -o vectors.txt
    """
    from nerle.formats.output import check_output
    from nerle.training.pretrained import Pretrained
    from nerle.training.vector_files import write_vectors

    check_output(output, overwrite=overwrite)
    opened = Pretrained.open(pretrained)
    write_vectors(output, opened.vocabulary, opened.vectors["keys"], header=header)


COMMANDS = (recipes, experiment, vectors)
