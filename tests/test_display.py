import pickle
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from nerle import Document, Entity
from nerle.display import highlight, page

STEM, SUFFIX = "ᠮᠣᠩᠭᠣᠯ", "\u202fᠤᠨ"


class Parsed(HTMLParser):
    """The text, which of its characters are marked, and where each label stands."""

    def __init__(self, markup):
        super().__init__()
        self.text, self.tags, self.marked, self.labels, self._in_mark = "", set(), set(), [], False
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_mark = tag == "mark"
        if tag == "span":
            self.labels.append((len(self.text), dict(attributes)["data-label"]))

    def handle_endtag(self, tag):
        self._in_mark = False

    def handle_data(self, data):
        if self._in_mark:
            self.marked.update(range(len(self.text), len(self.text) + len(data)))
        self.text += data


@st.composite
def documents(draw):
    pieces = ["<script>", "&amp;", '"', "'", "😀", "李", " ", "\n", STEM, SUFFIX]
    text = "".join(draw(st.lists(st.sampled_from(pieces), min_size=1)))
    spans = draw(st.lists(st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted), max_size=5))
    labels = st.sampled_from(["PER", '"><img src=x>'])
    return Document(text, tuple(Entity(start, end, draw(labels), text[start:end], 0.5) for start, end in spans))


@given(documents())
def test_text_stays_text_and_every_entity_shows_even_if_they_overlap(document):
    parsed = Parsed(highlight(document))
    assert parsed.text == document.text
    assert parsed.tags <= {"div", "mark", "span"}
    assert parsed.marked == {place for entity in document.entities for place in range(entity.start, entity.end)}
    assert sorted(label for _, label in parsed.labels) == sorted(entity.label for entity in document.entities)


def test_a_label_does_not_part_a_stem_from_its_suffix():
    parsed = Parsed(highlight(Document(f"{STEM}{SUFFIX} {STEM}", (Entity(0, len(STEM), "LOC", STEM),))))
    assert parsed.labels == [(len(STEM + SUFFIX), "LOC")]


def test_only_text_that_is_mostly_traditional_mongolian_is_vertical():
    assert "vertical" in highlight(Document(f"{STEM} 2024 GDP"))
    for text in ("Монгол улс", "蒙古国", "", f"The name is written {STEM}."):
        assert "vertical" not in highlight(Document(text))


def test_a_page_escapes_its_title_and_can_always_be_saved():
    written = page("</title><script>", highlight(Document("a\ud800b"))).encode()
    assert b"<script>" not in written
    assert "a\ufffdb".encode() in written


def test_a_result_is_a_plain_list_that_a_notebook_highlights(ner):
    entities = ner("王明昨天去了北海市。")
    plain = next(ner.pipe(["王明昨天去了北海市。"]))
    assert (entities, repr(entities)) == (plain, repr(plain))
    for shown in (entities, pickle.loads(pickle.dumps(entities))):
        assert Parsed(shown._repr_html_()).labels[-1][1] == "LOC"
        assert ">王明</mark>" in shown._repr_html_()
