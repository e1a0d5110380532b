import gzip
import io

import pytest

from extender.offline.errors import InputError
from extender.offline.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_and_line_endings_make_no_difference(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes(f"café{newline}two{newline}".encode(encoding))
    assert read_text(tmp_path / "f") == "café\ntwo\n"


def test_stray_byte_spoils_only_its_own_character(tmp_path):
    (tmp_path / "f").write_bytes("# café\nkind: Pod".encode("cp1252"))
    assert read_text(tmp_path / "f") == "# caf\ufffd\nkind: Pod"


def test_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("piped".encode("utf-16"))))
    assert read_text("-") == "piped"


def test_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        read_text(tmp_path / "absent")


def test_binary_file_is_refused(tmp_path):
    (tmp_path / "f.gz").write_bytes(gzip.compress(b"kind: Pod", mtime=0))
    with pytest.raises(InputError, match=r"f\.gz: not a text file"):
        read_text(tmp_path / "f.gz")


def test_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"x" * 11)
    assert read_text(tmp_path / "f", max_bytes=11) == "x" * 11
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(tmp_path / "f", max_bytes=10)
