import copy
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from nerle import Document, Entity
from nerle.display import highlight, page
from tests.serving import serving

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

MONGOLIA = "ᠮᠣᠩᠭᠣᠯ"
NAMES = {"王明": ("PER", 0.4), "北海市": ("LOC", 0.9), MONGOLIA: ("LOC", 0.8)}
TEXT = "😀𠮷<img src=x>王明去了👨‍👩‍👧北海市。"


def look_up(text):
    found = [(text.index(name), name, *NAMES[name]) for name in NAMES if name in text]
    return [Entity(start, start + len(name), label, name, score) for start, name, label, score in sorted(found)]


@pytest.fixture(scope="module")
def address(ner):
    fixed = copy.copy(ner)
    fixed.pipe = lambda texts: map(look_up, texts)
    with serving(fixed, max_body_mb=0.01) as client:
        yield str(client.base_url)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(browser, address):
    faults = []
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        tab.goto(address)
        yield tab
    assert faults == []


def find(tab, text):
    tab.get_by_label("Text").fill(text)
    tab.get_by_text("Find entities").click()


def downloaded(tab):
    with tab.expect_download() as download:
        tab.get_by_text("Download JSONL").click()
    return json.loads(download.value.path().read_text("utf-8"))


def test_highlights_are_right_after_emoji_and_follow_the_threshold(tab):
    find(tab, TEXT)
    expect(tab.locator("mark")).to_have_text(["王明", "北海市"])
    assert tab.locator("#result").text_content() == TEXT
    tab.get_by_label("Lowest score").fill("0.5")
    expect(tab.locator("[data-caption='PER 0.40']")).to_be_hidden()
    expect(tab.locator("[data-caption='LOC 0.90']")).to_be_visible()
    record = downloaded(tab)
    assert [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]] == ["北海市"]


def test_a_dropped_file_keeps_its_own_offsets(tab):
    content = "a\r\nb\r\n王明"
    make = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.txt')); return data }"
    tab.dispatch_event("textarea", "drop", {"dataTransfer": tab.evaluate_handle(make, content)})
    expect(tab.locator("mark")).to_have_text(["王明"])
    assert downloaded(tab)["entities"][0]["start"] == content.index("王")


def test_what_cannot_be_tagged_is_explained(tab):
    tab.set_input_files("#file", {"name": "old.txt", "mimeType": "text/plain", "buffer": "王明".encode("gbk")})
    expect(tab.locator("#status")).to_contain_text("old.txt is not UTF-8")
    find(tab, "a " * 10_000)
    expect(tab.locator("#status")).to_contain_text("over the limit")
    find(tab, "\ue2c1\ue27f\ue317")
    expect(tab.locator("#notes")).to_contain_text("Menksoft")


def test_mongolian_runs_down_then_right_and_fits_a_phone(tab):
    find(tab, f"{MONGOLIA}\u202fᠤᠨ ᠬᠡᠯᠡ᠃\n" * 30)
    expect(tab.locator(".nerle")).to_have_css("writing-mode", "vertical-lr")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_a_highlight_inside_a_word_leaves_its_letters_joined(tab):
    word = f"{MONGOLIA}\u202fᠤᠨ"
    marked = [Document(word, (Entity(0, end, "LOC", word[:end]),)) for end in (3, len(MONGOLIA))]
    broken = Document(f"{word[:3]}\u200c{word[3:]}")
    tab.set_content(page("", "".join(map(highlight, [Document(word), broken, *marked]))))
    tab.add_style_tag(content="[data-caption] { display: none }")
    plain, unjoined, *highlighted = [block.bounding_box()["height"] for block in tab.locator(".nerle").all()]
    if plain == unjoined:
        pytest.skip("needs a Mongolian font")
    assert highlighted == pytest.approx([plain, plain], abs=0.1)
