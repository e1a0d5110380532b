"""Run the benchmarks one at a time, each in a process of its own: python -m benchmarks [NAME...]"""

import subprocess
import sys
import time

BENCHMARKS = {
    "lookup": ["lookup"],
    "memory": ["memory"],
    "planning": ["planning"],
    "constraints": ["constraints"],
    "network": ["network"],
    "queues": ["queues"],
    "forecast": ["forecast"],
    "waiting": ["waiting"],
    "growth": ["growth"],
    "stalls": ["stalls"],
    "offline": ["offline"],
    "latency": ["latency"],
    "latency-with-claims": ["latency", "--claims"],
    "recording": ["recording"],
    "members": ["members"],
    "transport": ["transport"],
    "handover": ["handover"],
    "handover-barrier": ["handover", "--barrier"],
    "backlog": ["backlog"],
    "throughput": ["throughput"],
    "throughput-one-gang": ["throughput", "--gangs=1", "--size=1000"],
    "throughput-2000-nodes": ["throughput", "--nodes=2000"],
}


def main():
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    missed = []
    for number, name in enumerate(names, 1):
        print(f"\n[{number}/{len(names)}] {name}", flush=True)
        module, *flags = BENCHMARKS[name]
        began = time.monotonic()
        if subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *flags]).returncode:
            missed.append(name)
        print(f"({time.monotonic() - began:.0f} s)", flush=True)
    sys.exit(f"\nmissed a target or failed: {', '.join(missed)}" if missed else 0)


main()
