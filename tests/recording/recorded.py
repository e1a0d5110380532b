"""A test cluster whose engine is recorded, and ways to read the result."""

import json
import time
from contextlib import ExitStack

from click.testing import CliRunner
from msgspec.structs import replace

from extender.cli.replay import command
from extender.core.api.events import Mode, ModeChanged
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.recording.reader import Handled, Reader
from extender.recording.recorder import Recorder
from extender.recording.source import Source
from tests.core.given import Cluster, gang, nodes


class RecordedEngine(Engine):
    def handle(self, event, now):
        reply, effects = super().handle(event, now)
        self.handled.append((now, event, reply, effects))
        self.recorder.record(now, event, reply, effects)
        return reply, effects


class Recorded(Cluster):
    """Active, with these records. Leaving the `with` block closes the recording."""

    def __init__(self, path, *records, part_bytes=1 << 30, parts=100, **settings):
        super().__init__(Settings(**settings))
        self.engine = RecordedEngine(self.engine.settings)
        self.handled = self.engine.handled = []
        self.recorder = Recorder(path, self.engine, part_bytes=part_bytes, parts=parts)
        self.engine.recorder = self.recorder
        self.put(*records)
        self.send(ModeChanged(Mode.ACTIVE))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.recorder.close()

    def flush(self):
        deadline = time.monotonic() + 10
        while self.recorder._writer.pending:
            assert time.monotonic() < deadline, "the writer is stuck"
            time.sleep(0.001)

    def run_gang(self, name, size=2):
        """A gang comes, is bound and goes."""
        records = gang(name, size, gpus=8)
        names = [member.name for member in records[1:]]
        self.put(records).schedule(*names).wait(1)
        self.delete(*names, records[0])


def contention(path, **options):
    """Gang `a` takes both nodes; `b` is refused, and starts a minute later when `a` has gone."""
    with Recorded(path, nodes(2), **options) as cluster:
        cluster.put(gang("a", 2, gpus=8)).schedule("a-0", "a-1").wait(10)
        cluster.put(gang("b", 2, gpus=8)).schedule("b-0", "b-1").wait(60)
        cluster.delete("a-0", "a-1").schedule("b-0", "b-1").wait(30)
    return path


def read(*paths):
    with ExitStack() as stack:
        items = [item for path in paths for item in Reader(stack.enter_context(Source(str(path))))]
    return [replace(each, line=0) if isinstance(each, Handled) else each for each in items]


def replay(*arguments, **details):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False, **details)


def report(*arguments):
    return json.loads(replay(*arguments, "--json").stdout)


def rewrite(path, change):
    """Let `change` alter each line's JSON in place."""
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line in lines:
        change(line)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
