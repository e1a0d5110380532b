"""`simulate` and `check`, in CPU time: offline.py [--nodes FILE --jobs FILE] also times a trace."""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from click.testing import CliRunner

from benchmarks.measure import Figures
from extender.cli import main as extender
from testbed.objects import members, nodes, pod, pod_group


def seconds(*arguments, runs=3):
    def once():
        began = time.process_time()
        done = CliRunner().invoke(extender, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code in (0, 1) and done.stdout, done.output
        return time.process_time() - began

    return min(once() for _ in range(runs))


def overloaded(folder, count):
    """A job every 10 s that runs for an hour, on 20 nodes."""
    dice = random.Random(1)
    sizes = ((dice.choice([1, 2, 4, 8, 16]), dice.choice([1, 2, 4, 8, 8])) for _ in range(count))
    jobs = [f"j{n},{10 * n},{dice.randint(600, 7200)},{w},{g}" for n, (w, g) in enumerate(sizes)]
    header = "job,submit_s,duration_s,workers,gpus_per_worker"
    (folder / "jobs.csv").write_text("\n".join([header, *jobs]))
    (folder / "nodes.csv").write_text("\n".join(["name,gpus", *(f"n{n},8" for n in range(20))]))
    return seconds("simulate", "--nodes", folder / "nodes.csv", "--jobs", folder / "jobs.csv")


def check(folder):
    items = nodes(1000) + [pod(f"t{n}", gpus=8, nodeName=f"node-{n}") for n in range(990)]
    for n in range(200):
        items += [pod_group(f"g{n}", 16), *members(f"g{n}", 16, gpus=8, cpu=f"{1000 + n}m")]
    dump = folder / "cluster.json"
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return seconds("check", "-f", dump)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes")
    parser.add_argument("--jobs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Figures() as figures:
        growth = overloaded(Path(name), 300) / overloaded(Path(name), 30)
        figures.show("simulating 300 jobs that overload a cluster, against 30", growth, "x", 15)
        figures.show("check, with 1,000 nodes and 200 unlike gangs", check(Path(name)), "s", 5)
        if options.nodes and options.jobs:
            files = "--nodes", options.nodes, "--jobs", options.jobs
            figures.show("simulating the trace", seconds("simulate", *files, runs=1), "s")


if __name__ == "__main__":
    main()
