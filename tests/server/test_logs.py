import json
import logging

import pytest

from extender.server.logs import JsonLines, TextLines

HOSTILE = "größe\n2026-01-01T00:00:00.000Z ERROR forged\r\x1b[2J\u2028\x85"


@pytest.fixture
def record():
    error = KeyError("bug")
    fields = {"msg": "gang %s", "args": (HOSTILE,), "levelname": "INFO", "gang": "ml/train"}
    return logging.makeLogRecord({**fields, "exc_info": (KeyError, error, None)})


def test_text_is_one_printable_line_whatever_it_quotes(record):
    line = TextLines().format(record)
    assert line.isprintable()
    assert r"INFO gang größe\n2026" in line
    assert "KeyError" in line


def test_json_is_one_line_that_keeps_the_message_and_names_the_gang(record):
    line = JsonLines().format(record)
    assert line.isprintable()
    entry = json.loads(line)
    assert (entry["message"], entry["gang"]) == (f"gang {HOSTILE}", "ml/train")
    assert "KeyError" in entry["traceback"]
