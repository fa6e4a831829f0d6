"""Rebuilds the bundled Chinese pretraining, `zh` and `zh-tiny`, and scores the two models.

Made for a GPU, where the stages with a time limit take about 40 minutes. It needs transformers and opencc.
Each stage that has finished is kept in --work.
"""

import argparse
from pathlib import Path

from bundling import bundle, is_made, summary
from modern_chinese import modernise
from traditional import add_traditional_characters

import nerle

PRETRAINING = {"pretraining.weight_decay": 0.03, "vocabulary.most_phrases": 110_000}
TRANSFORMER = "google-bert/bert-base-chinese"
IMITATION = {"imitation.most_tokens": 5_000_000, "imitation.epochs": 7}
TEACHER = {"tagger.phrases": False, "tagger.variational_dropout": False}
WIDE_TEACHER = TEACHER | {
    "tagger.width": 256,
    "tagger.second_bilstm": True,
    "fusion.layers": "mix",
    "fusion.projection": 384,
    "training.batch_tokens": 4_096,
}
STUDENT = {"training.batch_tokens": 16_384, "training.learning_rate": 0.01}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds zh/")
    parser.add_argument("--work", type=Path, default=Path("build/zh"))
    parser.add_argument(
        "--slower", type=float, default=1, help="multiplies each stage's minutes; about 40 for two cores"
    )
    arguments = parser.parse_args()
    data, work, slower = arguments.data / "zh", arguments.work, arguments.slower
    raw = sorted(data.glob("raw-*.txt.xz"))
    train, dev, test = (data / f"msra.{part}.conll.gz" for part in ("train", "dev", "test"))

    pretraining, plain, wide = work / "pretraining", work / "teacher", work / "wide-teacher"
    if not is_made(pretraining):
        nerle.pretrain(raw, pretraining, recipe="elmo", settings=PRETRAINING, minutes=10 * slower)
    for seed, (teacher, settings) in enumerate([(plain, TEACHER), (wide, WIDE_TEACHER)]):
        if not is_made(teacher):
            nerle.train(
                train, teacher, dev=dev, pretrained=pretraining, settings=settings, minutes=6 * slower, seed=seed
            )
    for name, size, teachers in (("zh", "small", [plain, wide]), ("zh-tiny", "tiny", [wide])):
        if not is_made(work / name):
            options = {"labelled": train, "dev": dev, "size": size, "settings": STUDENT, "minutes": 7.9 * slower}
            nerle.distill(teachers, work / name, raw=raw, **options)
        modern = work / f"{name}-modern"
        modernise(work / name, work / "zh", modern, train=train, dev=dev, raw=raw[0])
        add_traditional_characters(modern, "model")
        bundle(modern, "model", name)
        print(f"{name}: {summary(nerle.evaluate(test, name))}")

    if not is_made(with_encoder := work / "with-encoder"):
        add_traditional_characters(pretraining, "pretraining")
        nerle.pretrain(raw, with_encoder, start_from=pretraining, teacher=TRANSFORMER, settings=IMITATION)
    bundle(with_encoder, "pretraining", "zh")


if __name__ == "__main__":
    main()
