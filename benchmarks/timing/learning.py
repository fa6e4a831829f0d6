"""Vectors, pretraining, training and distillation, each as a whole command with default settings."""

from collections.abc import Iterator
from pathlib import Path

from nerle.formats import read_texts
from nerle.text.tokens import tokenise
from timing.measuring import apart, command, operations_a_token, print_table, share_of_peak
from timing.samples import write_sample


def tokens_in(file: Path) -> int:
    return int((tokenise([document.text for document in read_texts([file])]).stream > 0).sum())


def _trained_operations(folder: Path, kind: str, epochs: int) -> int:
    """For each token: three passes an epoch through what is trained, and one in all through what is frozen."""
    whole, trained = (operations_a_token(folder, kind, frozen=frozen) for frozen in (True, False))
    return 3 * epochs * trained + whole - trained


def _rows(data: Path, work: Path) -> Iterator[list[object]]:
    chinese, cyrillic, traditional = (work / f"{name}.jsonl" for name in ("zh", "mn-Cyrl", "mn-Mong"))
    apart(write_sample, data / "zh/raw-4.txt.xz", 2_000_000, large := work / "large.jsonl")
    apart(write_sample, data / "zh/raw-4.txt.xz", 500_000, chinese)
    apart(write_sample, data / "mn-Cyrl/raw.txt.gz", 2_000_000, cyrillic)
    apart(write_sample, data / "mn-Mong/raw-lyrics.txt.gz", 2_000_000, traditional)
    msra, news = data / "zh/msra.train2000.conll.gz", data / "mn-Cyrl/news.train.jsonl.gz"
    small_dev = {msra: data / "zh/msra.train500.conll.gz", news: data / "mn-Cyrl/news.dev.jsonl.gz"}
    language_model = ("--set", "pretraining.epochs=1")
    cases = [
        ("GloVe and mined words, Chinese", large, 0, ("pretrain", large, "--set", "language_model.layers=0")),
        ("`pretrain`, Chinese", chinese, 1, ("pretrain", chinese, *language_model)),
        ("`pretrain`, Cyrillic Mongolian", cyrillic, 1, ("pretrain", cyrillic, *language_model)),
        ("`pretrain`, traditional Mongolian", traditional, 1, ("pretrain", traditional, *language_model)),
        ("`train`, MSRA 2,000", msra, 5, ("train", msra, "--dev", small_dev[msra], "--set", "training.epochs=5")),
        ("`train`, mn-Cyrl", news, 3, ("train", news, "--dev", small_dev[news], "--set", "training.epochs=3")),
        ("`distill zh`", large, 1, ("distill", "zh", "--raw", large, "--set", "training.epochs=1")),
    ]
    for name, text, epochs, arguments in cases:
        cost, tokens = command(*arguments, "-o", work / "made", "--overwrite"), apart(tokens_in, text)
        share = ""
        if epochs:
            kind = "pretraining" if arguments[0] == "pretrain" else "model"
            operations = tokens * apart(_trained_operations, work / "made", kind, epochs)
            share = share_of_peak(operations, cost.seconds, for_training=True)
        yield [name, f"{tokens:,}", epochs or "", cost.seconds, cost.megabytes, share]


def report(data: Path, work: Path) -> None:
    print_table("Start to exit | Tokens | Epochs | Seconds | MB | Of peak", _rows(data, work))
