import numpy as np
import pytest

from tidqn import UserError, atomic_write
from tidqn.files import archive


def test_round_trip(tmp_path):
    content = {
        "a": {"b/c": np.arange(3, dtype=np.int16), "d": [1.5, None, "é", np.zeros((0, 2))]},
        "big": 2**100,
    }
    archive.save(tmp_path / "x.npz", content)
    np.testing.assert_equal(archive.load(tmp_path / "x.npz"), content)
    assert archive.load(tmp_path / "x.npz", ["big"]) == {"big": 2**100}


def test_a_pickle_is_neither_written_nor_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(UserError, match="not Trap"):
        archive.save(tmp_path / "x.npz", {"a": Trap()})
    np.savez(tmp_path / "x.npz", index=np.array([Trap()]))
    with pytest.raises(UserError, match="damaged"):
        archive.load(tmp_path / "x.npz")
    assert not (tmp_path / "ran").exists()


def test_one_flipped_bit_is_noticed(tmp_path):
    archive.save(tmp_path / "x.npz", {"a": np.zeros(5000)})
    data = bytearray((tmp_path / "x.npz").read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "x.npz").write_bytes(data)
    with pytest.raises(UserError, match="damaged"):
        archive.load(tmp_path / "x.npz")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "x").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(tmp_path / "x") as file:
        file.write(b"new")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"x": "old"}
