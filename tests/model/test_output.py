import pytest

from tectum.errors import TectumError
from tectum.files.output import atomic_file, refuse_overwrite
from tectum.files.output_folder import RECORD, OutputFolder


def contents(folder):
    return {
        path.name: path.is_file() and path.read_text()
        for path in folder.iterdir()
        if path.name != RECORD
    }


def write(folder, writer, **files):
    with OutputFolder(folder, writer).filled() as staged:
        for name, text in files.items():
            (staged / name).write_text(text)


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
    (tmp_path / "mine").write_text("old")
    write(tmp_path, "export", a="old", stale="old")
    write(tmp_path, "build", others="old")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), OutputFolder(tmp_path, "export").filled() as staged:
        (staged / "a").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before
    write(tmp_path, "export", a="new")
    assert contents(tmp_path) == {"a": "new", "mine": "old", "others": "old"}


def test_a_file_of_the_users_is_neither_replaced_nor_removed(tmp_path):
    write(tmp_path, "export", a="ours", b="ours")
    for name in ("b", "mine"):
        (tmp_path / name).write_text("theirs")
        with pytest.raises(TectumError, match="would be lost"):
            write(tmp_path, "export", a="new", **{name: "new"})
    write(tmp_path, "export", mine="theirs")
    assert contents(tmp_path) == {"b": "theirs", "mine": "theirs"}


def test_a_record_from_elsewhere_reaches_nothing_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").touch()
    (tmp_path / "out" / RECORD).write_text('["../mine", "export", null]\n["cut')
    write(tmp_path / "out", "export", a="new")
    assert (tmp_path / "mine").exists()


def test_updated_folder_keeps_its_permissions(tmp_path):
    tmp_path.chmod(0o750)
    write(tmp_path, "export", a="")
    assert tmp_path.stat().st_mode & 0o777 == 0o750


def test_wrong_kind_of_output_is_refused(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(TectumError, match="not a regular file"), atomic_file(tmp_path):
        pass
    with pytest.raises(TectumError, match="is a file"):
        OutputFolder(tmp_path / "a", "export")


def test_input_is_not_overwritten_under_another_name(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "link").symlink_to("a")
    refuse_overwrite(tmp_path / "b", tmp_path / "a")
    with pytest.raises(TectumError, match="also an input"):
        refuse_overwrite(tmp_path / "link", tmp_path / "a")
