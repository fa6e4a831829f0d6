from itertools import islice

from tests.formats.fuzzing import fuzz


def test_damaged_files_are_read_or_refused_with_nerles_own_error(tmp_path):
    assert set(islice(fuzz(tmp_path, seed=0), 800)) == {True, False}
