"""Times the whole product, and its peers on the same cores, and prints the tables of docs/speed.md.

    python benchmarks/speed.py DATA

It needs nerle's train, serve and spacy extras, an idle Linux machine and 5 GB of temporary room.
The peers are installed from PyPI into an environment of their own; BERT comes from the Hugging Face Hub.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import against_peers, files, gigabyte, interfaces, learning
from timing.measuring import matrix_peak

from nerle.cores import usable_cores

PARTS = ("interfaces", "files", "learning", "gigabyte", "peers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--environment", type=Path, default=Path(".venv-peers"), help="the peers' own")
    arguments = parser.parse_args()
    peers = partial(against_peers.report, environment=arguments.environment)
    reports = (interfaces.report, files.report, learning.report, gigabyte.report, peers)

    tagging, training = (matrix_peak(for_training=each) / 1e9 for each in (False, True))
    print(f"Matrix peak of {usable_cores()} cores: {tagging:.0f} GFLOP/s for tagging, {training:.0f} for training.")
    # The peers come last because their part reads text into this process: see `timing.measuring`.
    for part, report in zip(PARTS, reports, strict=True):
        if part in arguments.only:
            with TemporaryDirectory() as work:
                report(arguments.data, Path(work))


if __name__ == "__main__":
    main()
