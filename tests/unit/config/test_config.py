"""Amounts in the config, and rewriting it."""

import pytest
import tomlkit

from abreast.config.load import write_toml
from abreast.errors import InputError
from abreast.model.amounts import parse_size


def test_a_size_too_large_for_a_float_is_refused():
    with pytest.raises(InputError, match="is not a size"):
        parse_size("1e300PB")


def test_a_file_in_another_encoding_is_not_rewritten(tmp_path):
    (path := tmp_path / "abreast.toml").write_bytes(saved := "# 速度\n".encode("shift_jis"))
    with pytest.raises(InputError, match="left alone"):
        write_toml(path, tomlkit.document())
    assert path.read_bytes() == saved
