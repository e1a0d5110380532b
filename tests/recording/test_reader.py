import gzip
import random
import re

import pytest

from extender.recording import reader, source
from extender.recording.errors import RecordingError
from extender.recording.reader import CutOff, Handled
from tests.recording.recorded import contention, read, replay


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contention(tmp_path_factory.mktemp("clean") / "run.jsonl")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "saved.txt"
        path.write_bytes(content if isinstance(content, bytes) else b"".join(content))
        return path

    return save


@pytest.fixture
def lines(clean):
    return clean.read_bytes().splitlines(keepends=True)


SAVINGS = {
    "gzip": gzip.compress,
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "no last line break": bytes.rstrip,
    "gzip of BOM and CRLF": lambda data: gzip.compress(SAVINGS["BOM"](SAVINGS["CRLF"](data))),
}


@pytest.mark.parametrize("how", SAVINGS)
def test_recording_reads_the_same_however_it_was_saved(clean, saved, how):
    assert read(saved(SAVINGS[how](clean.read_bytes()))) == read(clean)


def test_parts_that_were_joined_read_as_one_after_the_other(clean, saved):
    assert read(saved(clean.read_bytes() * 2)) == read(clean, clean)


@pytest.mark.parametrize("ending", [b"", b"\r\n\r\n"])
def test_file_cut_anywhere_in_its_last_line_reads_up_to_there(clean, lines, saved, ending):
    last = next(index for index, line in enumerate(lines) if b"FilterCall" in line)
    whole = read(saved(lines[:last]))
    for length in range(1, len(lines[last]) - 1):
        cut = saved([*lines[:last], lines[last][:length], ending])
        assert read(cut) == [*whole, CutOff(last + 1)], lines[last][:length]


def test_cut_gzip_reads_up_to_there(clean, saved):
    packed = gzip.compress(clean.read_bytes())
    *items, last = read(saved(packed[: len(packed) * 3 // 4]))
    assert isinstance(last, CutOff)
    assert isinstance(items[-1], Handled)
    assert items == read(clean)[: len(items)]


def test_gzip_with_a_wrong_checksum_is_refused(clean, saved):
    with pytest.raises(RecordingError, match=r"saved.txt, line \d+: cannot be read: CRC"):
        read(saved(gzip.compress(clean.read_bytes())[:-8] + bytes(8)))


DAMAGE = {
    "truncated": lambda line: line[:40] + b"\n",
    "malformed": lambda line: b"hello\n",
    "stands where event": lambda line: b"",
    "not valid text": lambda line: line.replace(b"Entry", b"Entr\xff"),
    "Expected `float`": lambda line: re.sub(rb'"at":[0-9.]+', b'"at":"noon"', line),
    "cannot follow": lambda line: re.sub(rb'"at":[0-9.]+', b'"at":5', line),
    "nested too deeply": lambda line: b'{"x":' + b"[" * 200_000 + b"\n",
    "no line has filled slot": lambda line: line.replace(b'"reply"', b'"offered":3,"reply"'),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_before_the_last_line_is_named_with_file_and_line(lines, saved, cause):
    index = next(index for index, line in enumerate(lines) if b"FilterCall" in line)
    lines[index] = DAMAGE[cause](lines[index])
    with pytest.raises(RecordingError, match=f"saved.txt, line {index + 1}: damaged: .*{cause}"):
        read(saved(lines))


def test_damage_in_the_memory_of_a_state_is_named_with_its_line(lines, saved):
    lines[1] = b'{"type":"State","events":0,"memory":7}\n'
    with pytest.raises(RecordingError, match="line 2: damaged: in `memory`: Expected `object`"):
        read(saved(lines))


def test_newer_format_is_refused_whatever_else_has_changed(saved):
    with pytest.raises(RecordingError, match=r"line 1: format version 3 is newer.*upgrade"):
        read(saved(b'{"format": "gang-extender-recording", "version": 3, "settings": []}\n'))


@pytest.mark.parametrize("content", [b"", b"hello\n", b'{"kind": "Pod"}\n', b"[]", b"\0\1\2\3\4"])
def test_what_is_no_recording_is_refused_by_name(saved, content):
    with pytest.raises(RecordingError, match=r"saved\.txt"):
        read(saved(content))


def test_line_past_the_limit_is_refused(lines, saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE", 1 << 20)
    with pytest.raises(RecordingError, match="line 2: longer than the limit of 1 MiB"):
        read(saved(gzip.compress(lines[0] + b"x" * (2 << 20))))


def test_endless_state_is_refused(lines, saved, monkeypatch):
    monkeypatch.setattr(reader, "MAX_RECORDS", 10)
    with pytest.raises(RecordingError, match="line 12: more than the limit of 10 records"):
        read(saved([lines[0], b'{"type":"Records","put":[{"type":"Node","name":"n"}]}\n' * 99]))


ODD_VALUES = (b"-1", b"0", b"1e308", b"9" * 30, b"null", b'""', b"[]", b"{}", b'"\\u001b"')


def mangled(data, chance):
    if chance.random() < 0.7:
        start, end = chance.choice(list(re.finditer(rb'(?<=[:,])([0-9.]+|"[^"]*")', data))).span()
        return data[:start] + chance.choice(ODD_VALUES) + data[end:]
    data = gzip.compress(data, mtime=0) if chance.random() < 0.3 else data
    start = chance.randrange(len(data))
    return (
        data[:start] + chance.randbytes(chance.randrange(4)) + data[start + chance.randrange(99) :]
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # A request of zero makes numpy warn.
def test_no_damage_crashes_a_replay(clean, saved, tmp_path):
    statuses = set()
    for seed in range(200):
        path = saved(mangled(clean.read_bytes(), random.Random(seed)))
        flags = (["--json"], ["--gang", "b"], ["--gang", "b", "--html", tmp_path / "page.html"])
        done = replay(path, *flags[seed % 3])
        statuses.add(done.exit_code)
        assert done.exit_code != 2 or re.search("saved.txt|no gang", done.stderr), seed
    assert statuses == {0, 1, 2}
