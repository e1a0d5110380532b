import pytest

from extender.durations import parse_duration

SECONDS = {"0": 0, "-0s": 0, "+90s": 90, "1h30m": 5400, "1.5h": 5400, ".5m": 30, "1.m": 60}
SECONDS |= {"1ns": 1, "1500ms": 2, "2000000µs": 2, "30m1h": 5400, "2562047h": 2562047 * 3600}


@pytest.mark.parametrize(("text", "seconds"), SECONDS.items())
def test_duration_is_read_as_go_reads_it_and_rounded_up(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text",
    ["", "10", "1d", "1H", "10 m", " 1s", "1s\n", ".s", "1e3s", "٣s", "1h-1m", "1" * 999 + "s"],
)
def test_what_go_refuses_is_refused(text):
    with pytest.raises(ValueError, match="is not a duration such as"):
        parse_duration(text)


@pytest.mark.parametrize(("text", "cause"), [("-1s", "negative"), ("2562048h", "292 years")])
def test_duration_out_of_range_says_so(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)
