import numpy as np
import pytest
import safetensors.numpy

from tectum.errors import TectumError
from tectum.files import model_file
from tectum.files.model_file import ModelFile, check_model_output

TENSORS = {"weights": np.arange(6, dtype=np.int16).reshape(2, 3).T, "bias": np.array(1.5)}
MODEL = ModelFile("events", ("猫", 'a "b"\n'), {"sensor": [34, 34], "root": None}, TENSORS)


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "a.model")
    return tmp_path / "a.model"


def plain(model):
    tensors = {name: (array.dtype, array.tolist()) for name, array in model.tensors.items()}
    return model.engine, model.classes, model.parameters, tensors


def test_model_reads_back_equal(path):
    assert plain(ModelFile.of(path, "events")) == plain(MODEL)


def test_no_cut_or_flipped_bit_gives_another_model(path):
    content = path.read_bytes()
    for at in range(len(content)):
        flipped = bytearray(content)
        flipped[at] ^= 1 << at % 8
        for damaged in (content[:at], flipped):
            path.write_bytes(damaged)
            try:
                assert plain(ModelFile.load(path)) == plain(MODEL)
            except TectumError as error:
                assert path.name in str(error)


def test_model_from_a_newer_version_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        MODEL.save(path)
    with pytest.raises(TectumError, match="Upgrade Tectum"):
        ModelFile.load(path)


def test_other_engine_other_file_and_no_file_are_refused(path):
    with pytest.raises(TectumError, match="tectum events"):
        ModelFile.of(path, "video")
    safetensors.numpy.save_file({"a": np.zeros(1)}, path)
    with pytest.raises(TectumError, match="not a Tectum model"):
        ModelFile.load(path)
    with pytest.raises(TectumError, match="no such model"):
        ModelFile.load(path.parent)


def test_an_earlier_model_may_be_replaced_in_a_folder_of_data(tmp_path):
    ModelFile("events", ("a",), {}, {"t": np.zeros(3)}).save(tmp_path / "model")
    check_model_output(tmp_path / "model", tmp_path)
    with pytest.raises(TectumError, match="also an input"):
        check_model_output(tmp_path / "model", tmp_path / "model")
