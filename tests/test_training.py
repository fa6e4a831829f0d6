import nerle
from tests.samples import invented_documents


def test_training_learns_names_it_has_not_seen(ner):
    assert nerle.evaluate(invented_documents(200, seed=99), ner).f1 > 0.95
