"""Teaches a model of 1990s news what that lacks: names in Latin letters, and today's companies and people."""

import random
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

from bundling import description_of, is_made

import nerle
from nerle import Document, Entity
from nerle.formats import read_labelled, read_texts
from nerle.formats.name_lists import NameList
from nerle.runtime.folder import NETWORK, WEIGHTS, open_folder, record_results, write_folder
from nerle.runtime.weights import pack_weights
from nerle.training.augmentation import with_listed_names

# Each is a name wherever it stands, which rules out 苹果 and 小米.
MODERN = {
    "ORG": """
        阿里巴巴 腾讯 字节跳动 京东集团 拼多多 华为公司 比亚迪 宁德时代 特斯拉 蔚来 小鹏汽车 理想汽车 网易 搜狐 携程
        滴滴出行 爱奇艺 哔哩哔哩 大疆 科大讯飞 中芯国际 台积电 富士康 英伟达 英特尔 微软 谷歌 脸书 三星电子 索尼
        任天堂 顺丰 碧桂园 格力电器 海尔集团 安踏 星巴克 瑞幸 肯德基 麦当劳 沃尔玛 耐克 阿迪达斯 波音 摩根大通 辉瑞
        阿斯利康 蚂蚁集团 小米集团 世卫组织 美联储 亚投行 哈马斯
    """,
    "PER": """
        习近平 李克强 拜登 特朗普 奥巴马 普京 泽连斯基 马克龙 默克尔 朔尔茨 岸田文雄 安倍晋三 文在寅 尹锡悦 金正恩
        莫迪 埃尔多安 内塔尼亚胡 古特雷斯 谭德塞 冯德莱恩 布林肯 蓬佩奥 耶伦 鲍威尔 马斯克 扎克伯格 贝佐斯 乔布斯
        巴菲特 黄仁勋 任正非 马化腾 刘强东 董明珠 钟南山 张文宏 谷爱凌 苏炳添 全红婵 孙颖莎 郑钦文 姆巴佩 内马尔
        德约科维奇 纳达尔 费德勒
    """,
}
_SYLLABLES = [start + end for start in "bcdfghjklmnprstvwz" for end in "aeiou"]
_RAW_TEXTS, _LATIN_SHARE = 30_000, 0.15
_SETTINGS = {
    "vocabulary": {"labelled_min_count": 1_000, "most_bigrams": 0},
    "training": {"epochs": 2, "learning_rate": 0.002, "batch_tokens": 4_096},
}


def latin_names(draw: random.Random) -> list[NameList]:
    """Invented, so that a model can learn only their shape and their surroundings."""

    def name(words: int) -> str:
        return " ".join("".join(draw.choices(_SYLLABLES, k=3)).title() for _ in range(words))

    lengths = {"PER": (1, 2, 2, 2), "LOC": (1, 1, 1, 2), "ORG": (1,)}
    return [NameList("", label, [name(draw.choice(words)) for _ in range(9_000)]) for label, words in lengths.items()]


def with_modern_names(document: Document) -> Document:
    """A listed name replaces the entities that it overlaps, unless one of them holds it: 腾讯研究院."""
    entities = list(document.entities)
    for label, names in MODERN.items():
        for found in re.finditer("|".join(names.split()), document.text):
            start, end = found.span()
            if not any(e.start <= start and end <= e.end and e.text != found[0] for e in entities):
                entities = [e for e in entities if e.end <= start or end <= e.start]
                entities.append(Entity(start, end, label, found[0]))
    return replace(document, entities=tuple(sorted(entities, key=lambda entity: entity.start)))


def modernise(student: Path, teacher: Path, output: Path, *, train: Path, dev: Path, raw: Path) -> None:
    """The teacher's labels on raw text keep the student from forgetting that text."""
    draw, gold = random.Random(0), read_labelled(train)
    texts = [document.text for document in islice(read_texts([raw]), _RAW_TEXTS)]
    found = nerle.load(teacher).pipe(texts)
    news = [with_modern_names(Document(text, tuple(each))) for text, each in zip(texts, found, strict=True)]
    modern = [NameList("", label, names.split()) for label, names in MODERN.items()]
    lists = [*([each] for each in latin_names(draw)), modern]
    renamed = [with_listed_names(draw.sample(gold, int(_LATIN_SHARE * len(gold))), each, 0) for each in lists]
    documents = [*gold, *news, *(document for part in renamed for document in part)]
    tuned = output.with_name(f"{output.name}-tuned")
    if not is_made(tuned):
        nerle.train(documents, tuned, dev=dev, start_from=student, recipe="student-small", settings=_SETTINGS)

    # Halfway between the two networks keeps the first one's F1 on news, and most of what the second has learnt.
    before, after = (open_folder(path, "model") for path in (student, tuned))
    old, new = before.weights(), after.weights()
    mixed = {name: (old[name] + new[name]) / 2 for name in old}
    files = {NETWORK: after.read(NETWORK), WEIGHTS: pack_weights(mixed, int8=True)}
    write_folder(output, description_of(before), before.vocabulary(), files)
    record_results(output, before.manifest.results | {"dev": nerle.evaluate(dev, output).as_dict()})
