import pytest

from tectum.errors import TectumError
from tectum.output import atomic_file, atomic_folder, refuse_overwrite


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def test_file_is_replaced_only_when_whole(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}
    with atomic_file(tmp_path / "a") as temporary:
        temporary.write_text("new")
    assert contents(tmp_path) == {"a": "new"}


def test_folder_is_updated_only_when_whole_and_keeps_other_files(tmp_path):
    for name in ("a", "mine"):
        (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path) as temporary:
        (temporary / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old", "mine": "old"}
    with atomic_folder(tmp_path) as temporary:
        (temporary / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new", "mine": "old"}


def test_updated_folder_keeps_its_permissions(tmp_path):
    tmp_path.chmod(0o750)
    with atomic_folder(tmp_path) as temporary:
        (temporary / "a").touch()
    assert tmp_path.stat().st_mode & 0o777 == 0o750


def test_wrong_kind_of_output_is_refused(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(TectumError, match="not a regular file"), atomic_file(tmp_path):
        pass
    with pytest.raises(TectumError, match="is a file"), atomic_folder(tmp_path / "a"):
        pass


def test_input_is_not_overwritten_under_another_name(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "link").symlink_to("a")
    refuse_overwrite(tmp_path / "b", tmp_path / "a")
    with pytest.raises(TectumError, match="also an input"):
        refuse_overwrite(tmp_path / "link", tmp_path / "a")
