import pytest

from lanelife.kernel.errors import InputError
from lanelife.server.access.buckets import Bucket
from lanelife.server.access.keyring import OWNER, Ban, Keyring


def test_keys_tokens_and_bans_outlive_a_restart(tmp_path):
    first = Keyring(tmp_path)
    token, secret = first.issue("player", "Ann")
    first.ban(Ban("Mal", "203.0.113.9"))
    second = Keyring(tmp_path)
    assert (second.public_key, second.owner_token) == (first.public_key, first.owner_token)
    assert (second.find(secret), second.find(secret[:-1]), second.find("")) == (token, None, None)
    assert second.ban_on("Another name", "203.0.113.9") and not second.ban_on("Mal", "203.0.113.10")


def test_a_revoked_or_lost_owner_token_is_replaced(tmp_path):
    keyring = Keyring(tmp_path)
    revoked = keyring.owner_token
    keyring.revoke(OWNER)
    lost = keyring.owner_token
    (tmp_path / "admin.token").unlink()
    keyring = Keyring(tmp_path)
    assert (keyring.find(revoked), keyring.find(lost)) == (None, None)
    assert keyring.find(keyring.owner_token).role == "admin"


def test_a_damaged_file_is_named_and_kept(tmp_path):
    (tmp_path / "access.json").write_text("{")
    with pytest.raises(InputError, match=r"access\.json"):
        Keyring(tmp_path)
    assert (tmp_path / "access.json").read_text() == "{"


def test_a_bucket_allows_a_burst_and_then_its_rate():
    bucket = Bucket(per_second=2, burst=3, now=0)
    assert [sum(bucket.take(now) for _ in range(9)) for now in (0, 1, 100)] == [3, 2, 3]
