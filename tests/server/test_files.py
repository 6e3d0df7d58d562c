import pytest

from lanelife.kernel.errors import InputError
from lanelife.server.files import atomic_write


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.json"
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_follows_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o640)


def test_a_private_file_in_a_new_folder_is_the_owners_alone(tmp_path):
    with atomic_write(tmp_path / "keys" / "secret", private=True) as file:
        file.write(b"key")
    assert (tmp_path / "keys" / "secret").stat().st_mode & 0o777 == 0o600


def test_a_folder_as_the_target_is_the_users_mistake(tmp_path):
    with pytest.raises(InputError, match="cannot write: Is a directory"), atomic_write(tmp_path):
        pass
