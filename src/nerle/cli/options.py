"""Options that several commands share."""

from typing import Annotated

from typer import Option

MODEL = Option("--model", "-m", metavar="MODEL", help="A model folder, or a bundled model's name such as zh.")
Model = Annotated[str, MODEL]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]

# The fields of `ReadOptions`, in its order.
Field = Annotated[str | None, Option("--field", metavar="NAME", help="The column or key that holds the text.")]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="The input's, if it is not recognised.")]
Offsets = Annotated[
    str | None, Option("--offsets", metavar="UNIT", help="What spans count, if a file cannot say: codepoints or utf16.")
]
InputFormat = Annotated[
    str | None,
    Option(
        "--input-format", metavar="FORMAT", help="text, jsonl, conll, csv, tsv, xlsx or parquet, if not recognised."
    ),
]

OutputFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="FORMAT",
        help="jsonl, json, conll, csv, tsv, parquet, doccano, label-studio or html. By default, as the suffix says.",
    ),
]
Scheme = Annotated[
    str | None,
    Option("--scheme", metavar="SCHEME", help="Tags of a column file: BIO (default), IOB1, IO, BIOES, BILOU or BMES."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
