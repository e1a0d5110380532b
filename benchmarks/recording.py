"""What recording adds to a filter call, and how fast recordings replay.

Runs two real servers, one of them recording, on one kube-apiserver, and calls them in turns:
python -m benchmarks.recording [--nodes 5000] [--replay-only]
"""

import argparse
import gzip
import itertools
import json
import random
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from signal import SIGTERM

from msgspec.structs import replace

from extender.core.api.events import (
    BindCall,
    BindEnded,
    FilterCall,
    Mode,
    ModeChanged,
    Observed,
    PrioritizeCall,
)
from extender.core.api.records import Phase
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from extender.offline.replay.run import Replay
from extender.recording.reader import Reader
from extender.recording.recorder import Recorder
from extender.recording.source import Source
from testbed.objects import nodes, pod
from testbed.processes import free_port
from testbed.rig import Rig
from testbed.waiting import wait_until

ROUNDS, CALLS, REPEATS = 30, 50, 200
REAL_RUN = Path(__file__).parents[1] / "tests/offline/recordings/0.1.0"


def serve(rig, name, *flags):
    port = free_port()
    where = ("--kubeconfig", rig.extender_kubeconfig, "--bind", f"127.0.0.1:{port}")
    rig.spawn(name, *rig.command, "serve", *where, *flags)

    def ready():
        with closing(HTTPConnection("127.0.0.1", port)) as probe:
            probe.request("GET", "/readyz")
            return probe.getresponse().status == 200

    if not wait_until(ready, 60):
        raise SystemExit(rig.log_tail(name))
    return port


def time_calls(port, bodies):
    times = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.connect()
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for body in itertools.islice(itertools.cycle(bodies), CALLS):
            began = time.perf_counter()
            connection.request("POST", "/filter", body)
            answer = connection.getresponse().read()
            times.append(time.perf_counter() - began)
            if not answer.startswith(b'{"NodeNames":["'):
                raise SystemExit(f"no node passed: {answer[:200]!r}")
    return times


def compare(label, plain, recording, bodies):
    """Each round gives a ratio of its own, so that a drift in the machine's speed cancels out."""
    rounds = []
    for number in range(ROUNDS):
        order = (plain, recording) if number % 2 else (recording, plain)
        times = {port: time_calls(port, bodies) for port in order}
        rounds.append((times[plain], times[recording]))
    base = statistics.median(statistics.median(without) for without, _ in rounds)
    median, mean = (
        statistics.median(average(with_it) / average(without) for without, with_it in rounds) - 1
        for average in (statistics.median, statistics.mean)
    )
    print(f"{label:<34}{base * 1000:6.2f} ms; recording: median {median:+.1%}, mean {mean:+.1%}")


def measure_overhead(count):
    cluster = nodes(count)
    names = [each["metadata"]["name"] for each in cluster]
    shuffle = random.Random(0).sample
    offers = {
        "10 names": [names[:10]],
        f"{count // 10:,} names, sampled anew": [shuffle(names, count // 10) for _ in range(CALLS)],
        f"{count:,} names, the same order": [names],
        f"{count:,} names, a new order": [shuffle(names, count) for _ in range(CALLS)],
    }
    with Rig() as rig:
        rig.create_many([*cluster, pod("asker")])
        asker = rig.get(pod("asker"))
        plain = serve(rig, "plain")
        recording = serve(rig, "recording", "--record", rig.dir / "run.jsonl")
        for label, lists in offers.items():
            bodies = [json.dumps({"Pod": asker, "NodeNames": each}).encode() for each in lists]
            compare(label, plain, recording, bodies)
        rig.kill("recording", SIGTERM)
        if "events are lost" in rig.log("recording"):
            raise SystemExit("the recording has a gap, so these figures are too good")


def contested_gangs(path):
    """The real run of the test fixture, many times over: plans, refusals and a preemption."""
    run = b"".join(gzip.decompress(part.read_bytes()) for part in REAL_RUN.iterdir())
    path.write_bytes(run * REPEATS)


def ordinary_pods(path):
    """Each is created, filtered, scored, bound, started and deleted, on one of 100 nodes."""
    engine = Engine(Settings())
    recorder = Recorder(path, engine, part_bytes=1 << 40, parts=1)
    cluster = [decode_node(json.dumps(each).encode()) for each in nodes(100)]
    names, model = [each.name for each in cluster], decode_pod(json.dumps(pod("p")).encode())
    events = [Observed(put=cluster), ModeChanged(Mode.ACTIVE)]
    for number in range(50 * REPEATS):
        new = replace(model, name=f"pod-{number}", uid=f"uid-{number}")
        bound = replace(new, node=names[number % len(names)])
        events += (
            Observed(put=[new]),
            FilterCall(new, names),
            PrioritizeCall(new, names),
            BindCall(number, new.namespace, new.name, new.uid, bound.node),
            BindEnded(new.uid),
            Observed(put=[bound]),
            Observed(put=[replace(bound, phase=Phase.RUNNING)]),
            Observed(gone=[bound]),
        )
    for number, event in enumerate(events):
        recorder.record(number / 100, event, *engine.handle(event, number / 100))
    recorder.close()


def measure_replay(make):
    """In CPU time, which leaves out other programs."""
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run.jsonl"
        make(path)
        began = time.process_time()
        for _ in Reader(stack.enter_context(Source(str(path)))):
            pass
        reading, began = time.process_time() - began, time.process_time()
        replay = Replay([stack.enter_context(Source(str(path)))], {})
        differences = sum(1 for _ in replay)
        replaying = time.process_time() - began
    events = replay.summary.events
    print(
        f"{make.__name__.replace('_', ' ')}: {events:,} events, {differences} differences: "
        f"{events / replaying:,.0f} a second; reading alone {events / reading:,.0f} a second"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--replay-only", action="store_true", help="needs no control plane")
    arguments = parser.parse_args()
    if not arguments.replay_only:
        measure_overhead(max(arguments.nodes, 10))
    measure_replay(ordinary_pods)
    measure_replay(contested_gangs)


if __name__ == "__main__":
    main()
