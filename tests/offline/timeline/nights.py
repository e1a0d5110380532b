"""Recordings of extenders that stop, crash and take over from one another."""

from extender.core.api.events import Mode, ModeChanged, Tick
from extender.core.api.settings import Settings
from extender.recording.recorder import Recorder
from tests.core.given import START, Cluster, gang, members, nodes, occupants, urgent
from tests.recording.recorded import Recorded, RecordedEngine, rewrite


class Extender(Recorded):
    """It starts `at` seconds into the night, and its first list holds the records."""

    def __init__(self, path, *records, at=0, mode=Mode.ACTIVE, part_bytes=1 << 30, **settings):
        Cluster.__init__(self, Settings(**settings))
        self.path, self.started = path, START + at
        self.now, self.engine = float(self.started), RecordedEngine(self.engine.settings)
        self.engine.handled = []
        self.recorder = Recorder(path, self.engine, part_bytes=part_bytes, parts=100)
        self.engine.recorder = self.recorder
        self.put(*records).become(mode)

    def __exit__(self, *_):
        super().__exit__()
        for part in self.path.parent.glob(f"{self.path.name}*"):
            rewrite(part, lambda line: "format" in line and line.update(started=self.started))

    def become(self, mode):
        self.send(ModeChanged(mode))
        return self

    def until(self, second):
        """With an event at that time, so that the recording reaches it."""
        self.wait_until(START + second).send(Tick())
        return self

    def start(self, name, size=1):
        return self.schedule(*(f"{name}-{index}" for index in range(size)))


def blocked():
    """`train` waits for the only node."""
    return [*nodes(1), *occupants(1), *gang("train", 1, gpus=8)]


def restarted(folder, stops=True):
    """`train` waits for 33 s. After 20 the extender goes, and after 30 the next one comes."""
    with Extender(first := folder / "first.jsonl", blocked()) as one:
        one.until(20)
        if stops:
            one.become(Mode.STOPPING)
    with Extender(second := folder / "second.jsonl", blocked(), at=30) as two:
        two.until(32.95).delete("occupant-0").start("train").until(40)
    return first, second


def rotated(folder, *records):
    """The parts, of which the last begins a minute into the wait of `train`."""
    with Extender(folder / "run.jsonl", *(records or blocked()), part_bytes=1) as extender:
        for second in (20, 40, 60, 60):
            for _ in range(100):  # A part grows to twice the size of its starting state.
                extender.until(second)
            extender.flush()
    return sorted(folder.glob("run.jsonl*"))


def preempted(folder):
    """`train` waits 10 s, runs 20, is evicted for `urgent`, waits 40 as a second run, and runs."""
    with Extender(path := folder / "run.jsonl", blocked()) as night:
        night.until(10).delete("occupant-0").start("train").until(30)
        night.put(urgent(1)).delete("train-0").start("urgent")
        night.put(members("train", 1, gpus=8, uid="again", created=START + 30)).start("train")
        night.until(70).delete("urgent-0").start("train").until(100)
    return [path]
