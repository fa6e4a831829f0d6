import pytest
from hypothesis import HealthCheck, settings

import nerle
from tests.samples import TINY, invented_documents

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def raw_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "raw.txt"
    path.write_text("".join(f"{document.text}\n" for document in invented_documents(900, seed=1)), "utf-8")
    return path


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory, raw_file):
    """A small model with a language model, for the Chinese and English of `invented_documents`."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    nerle.train(invented_documents(400, seed=2), folder, raw=raw_file, settings=TINY)
    return folder


@pytest.fixture(scope="session")
def ner(model_folder):
    return nerle.load(model_folder)
