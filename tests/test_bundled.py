"""The bundled models on text as people type it today."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import nerle


def found(model, text):
    return [(entity.text, entity.label) for entity in nerle.load(model)(text)]


@pytest.mark.parametrize("model", ["zh", "zh-tiny"])
def test_chinese_digits_spaces_emoji_and_traditional_characters_change_nothing(model):
    plain = found(model, "2024年3月，国务院总理李克强访问了德国和澳大利亚。")
    assert plain == [("国务院", "ORG"), ("李克强", "PER"), ("德国", "LOC"), ("澳大利亚", "LOC")]
    assert found(model, "２０２４ 年 ３ 月, 国务院总理 李克强 访问了 德国 和 澳大利亚😀") == plain
    traditional = [("國務院", "ORG"), ("李克強", "PER"), ("德國", "LOC"), ("澳大利亞", "LOC")]
    assert found(model, "2024年3月，國務院總理李克強訪問了德國和澳大利亞。") == traditional


def test_chinese_text_may_hold_latin_and_modern_names():
    names = found("zh", "苹果公司CEO Tim Cook访问北京，并会见了阿里巴巴创始人马云。")
    assert {("Tim Cook", "PER"), ("阿里巴巴", "ORG"), ("马云", "PER")} <= set(names)


def test_commas_part_mongolian_names():
    names = found("mn-Cyrl", "Хуралд Д.Гантулга, Б.Болд нар оролцож, Япон, Хятад, Солонгос улсын тухай ярьсан.")
    assert names[:4] == [("Д.Гантулга", "PER"), ("Б.Болд", "PER"), ("Япон", "LOC"), ("Хятад", "LOC")]


def test_all_the_bundled_weights_fit_in_45_megabytes():
    files = [file for file in Path(nerle.__file__).with_name("bundled").rglob("*") if file.is_file()]
    assert 30e6 < sum(file.stat().st_size for file in files) < 45e6


def test_onnx_runtimes_telemetry_is_off_before_it_starts():
    program = (
        "import os, sys; seen = []; sys.addaudithook(lambda event, arguments: event == 'import' and "
        "arguments[0] == 'onnxruntime' and seen.append(os.environ.get('ORT_DISABLE_TELEMETRY'))); "
        "import nerle; nerle.train, nerle.load('zh-tiny'); print(seen[0])"
    )
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"
