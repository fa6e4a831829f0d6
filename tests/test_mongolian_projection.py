import random
from collections import Counter

import pytest

from models.mongol.converter import Converter
from models.mongol.held_out import without_near_repeats
from models.mongol.letter_alignment import align_letters
from models.mongol.noise import from_pieces, roughen, to_pieces
from models.mongol.pairs import Pairs
from models.mongol.projection import project
from models.mongol.regional_names import with_regional_names
from models.mongol.romanisation import to_latin, to_script
from nerle.document.tags import TagSet
from nerle.text.alignment import align
from nerle.text.tokens import tokenise

WORDS = {"монгол": "moŋgol", "улс": "ulus", "их": "yeqe", "хурал": "qural", "ирэв": "irebe", "гэр": "ger"}
CONVERTER = Converter(
    Pairs(WORDS, {"туяа": "tuy_a", "болд": "bolod"}), lambda words: dict.fromkeys(words, "tramp"), Counter(["Трамп"])
)


def labelled(marked):
    """From text in which each name is written |LABEL name|."""
    parts = enumerate(marked.split("|"))
    return from_pieces([(part[4:], part[:3]) if index % 2 else (part, None) for index, part in parts])


def marked(document):
    return to_latin("".join(f"|{label} {text}|" if label else text for text, label in to_pieces(document)))


@pytest.mark.parametrize(
    ("cyrillic", "traditional"),
    [
        ("|LOC Монгол Улсын| гэрт ирэв.", "|LOC moŋgol ulus|-un ger-tü irebe᠃"),
        ("|ORG УИХ|-аас, хурлыг", "|ORG ulus-un yeqe qural|-ača᠂ qural-i"),
        ("|PER Д. Туяагийн| гэр", "|PER d·tuy_a|-yin ger"),
        ("|PER Болд| |PER Трамптай|", "|PER bolod| |PER tramp|-tai"),
        ('"|ORG NBA|"-д 16-р', "《|ORG NBA|》-du 16-dugar"),
    ],
)
def test_labels_are_carried_across_and_end_before_the_last_suffixes(cyrillic, traditional):
    assert marked(project([labelled(cyrillic)], CONVERTER)[0]) == traditional


def test_noise_varies_the_text_and_leaves_every_name_learnable():
    (clean,) = project([labelled('Гэрт |PER Д.Туяа| |PER Болд| "|ORG УИХ|"-д ирэв.')], CONVERTER)
    draw = random.Random(0)
    rough = [roughen(clean, draw) for _ in range(200)]
    assert all([entity.label for entity in document.entities] == ["PER", "PER", "ORG"] for document in rough)
    assert 0 < sum("᠂" in document.text for document in rough) < len(rough)
    assert not align(rough, tokenise([document.text for document in rough]), TagSet(["ORG", "PER"], "BIO")).misfits


def test_a_swapped_name_takes_its_own_form_of_the_suffix():
    document, draw = project([labelled("|PER Туяагийн| гэр")], CONVERTER)[0], random.Random(0)
    swapped = {marked(with_regional_names(document, ["temür"], draw)) for _ in range(20)}
    assert "|PER temür|-ün ger" in swapped


def test_near_repeats_are_dropped_however_they_are_typed():
    held_out = ["bi ene nom-i ger-tü abču irebe", "sain uu"]
    near, far = ["či ene num i ger-tü abču irebe", "sayin uu ?"], ["bi ene qota-du sagun_a", "sain"]
    kept = without_near_repeats(map(to_script, near + far), map(to_script, held_out))
    assert list(map(to_latin, kept)) == far


def test_letters_are_aligned_by_what_they_stand_for_elsewhere():
    chunks, draw = {"а": "a", "б": "b", "я": "ya", "ь": "", "л": "l"}, random.Random(0)
    words = ["".join(draw.sample(list(chunks), 3)) for _ in range(100)]
    pairs = [(word, "".join(chunks[letter] for letter in word)) for word in words]
    assert align_letters([*pairs, ("а", "aaaaaa")]) == [*([chunks[letter] for letter in word] for word in words), None]
