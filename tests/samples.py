"""Generated sentences that a tiny model can learn in seconds, and a way to run the command."""

import json
import random
import subprocess
import sys

from hypothesis import strategies as st

from nerle import Document, Entity

TINY = {
    "vectors.width": 16,
    "vectors.bigram_width": 8,
    "vectors.epochs": 3,
    "vocabulary.most_bigrams": 2000,
    "vocabulary.most_affixes": 500,
    "language_model.width": 24,
    "language_model.embedding_width": 16,
    "language_model.softmax_width": 16,
    "pretraining.epochs": 2,
    "tagger.width": 24,
    "tagger.embedding_width": 16,
    "tagger.bigram_width": 8,
    "tagger.character_width": 8,
    "tagger.dropout": 0.1,
    "fusion.projection": 16,
    "training.epochs": 6,
    "training.learning_rate": 0.01,
}

_CHINESE = ["{PER}昨天去了{LOC}。", "我们在{LOC}见到了{PER}先生。", "{PER}说，{LOC}很冷。", "今天没有人来。"]
_ENGLISH = ["{PER} moved to {LOC} in 1999.", "We met {PER} near {LOC} today.", "Nobody came at all."]

_AWKWARD = [
    *"\u200b\u200d\u202f\u180e\u180b\ufeff\u0301\ud800\0 \t\n.,。！𠮷😀İß½ᠠ",
    "\r\n",
    "👨\u200d👩\u200d👧",
    "ᠮᠣᠩ",
    "１２",
]
_PHRASES = ["王明昨天去了东海市", "We met Kalomi Ruteka near Mimiru today"]
awkward_texts = st.lists(st.sampled_from(_AWKWARD + _PHRASES * 4) | st.characters(), max_size=12).map("".join)


def _name(label, chinese, draw):
    if chinese and label == "PER":
        return draw.choice("王李张刘陈") + "".join(draw.choices("明华强伟芳敏静", k=draw.randint(1, 2)))
    if chinese:
        return "".join(draw.choices("东南西北海江山河", k=2)) + draw.choice("市县省")
    words = ["".join(draw.choices(["ka", "lo", "mi", "ru", "te"], k=3)).title() for _ in range(2)]
    return " ".join(words) if label == "PER" else words[0]


def invented_documents(count, seed=0):
    draw = random.Random(seed)
    documents = []
    for _ in range(count):
        template = draw.choice(_CHINESE + _ENGLISH)
        text, entities = "", []
        for index, part in enumerate(template.replace("}", "{").split("{")):
            written = _name(part, template in _CHINESE, draw) if index % 2 else part
            if index % 2:
                entities.append(Entity(len(text), len(text) + len(written), part, written))
            text += written
        documents.append(Document(text, tuple(entities)))
    return documents


def write_jsonl(path, documents):
    records = ({"text": d.text, "labels": [[e.start, e.end, e.label] for e in d.entities]} for d in documents)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    return path


def set_options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")]


def command(*arguments):
    return [sys.executable, "-m", "nerle", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options)
