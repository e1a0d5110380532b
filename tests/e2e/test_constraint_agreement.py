"""The model beside the real kube-scheduler, on seeded random relations, volumes and devices."""

import json
import re
import threading
from collections import Counter, defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from extender.core.api.records import Readable
from extender.core.api.settings import Settings
from extender.core.cache.assumed import AssumedPods
from extender.core.cache.cluster import Cluster
from extender.core.fit.situations import situated
from extender.kube.resources import FOR_CONSTRAINTS, NODES, PODS
from testbed import crds
from testbed.claims import provision
from testbed.cluster import STOCK_CONFIG
from testbed.objects import pod_group
from testbed.waiting import wait_until
from tests.e2e.islands import all_pods, create, is_decided, settle, wait_for_controllers


@contextmanager
def onlooker():
    """An extender that notes what each pod is offered, and lets none through."""
    offers = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            offers[call["Pod"]["metadata"]["name"]] = set(call["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        entry = {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}
        yield yaml.safe_load(STOCK_CONFIG) | {"extenders": [entry]}, offers
        server.shutdown()


def ask_model(cluster):
    """For each pending pod, its nodes and whether they are all judged."""
    records = [Readable(each.kind.__name__) for each in FOR_CONSTRAINTS]
    for each in (NODES, *FOR_CONSTRAINTS, PODS):
        records += (each.decode(json.dumps(item).encode()) for item in cluster.items(each.path()))
    assert [each for each in records if each.problem] == []
    cache = Cluster(Settings(), records, AssumedPods())
    room, verdicts = cache.room, {}
    for each in (each for each in cache.pods if each.pending):
        rows = room.free().takes_next(situated(room.neighbours, each)).nonzero()[0]
        verdicts[each.name] = set(room.nodes.names_at(rows)), not each.shape.all_unjudged
    return verdicts


def test_model_offers_each_pod_the_nodes_that_kube_scheduler_does(bare):
    objects, probes = [], {}
    for island in settle(bare, 30):
        for way in 7 * island.relations + 2 * island.volumes + island.devices:
            needs, (probe,) = island.pods("probe", 1, [way])
            objects += [*needs, probe]
            probes[probe["metadata"]["name"]] = way.__name__, island.hosts, probe["spec"]
    create(bare, objects)
    wait_for_controllers(bare)
    with onlooker() as (config, offers):
        bare.start_scheduler(config)
        assert wait_until(lambda: all(map(is_decided, all_pods(bare).values())), 180, step=2)
        bare.kill("scheduler")
    model = ask_model(bare)

    wrong, seen, judged = [], defaultdict(set), 0
    for name, (way, hosts, spec) in probes.items():
        offered, (nodes, is_judged) = offers.get(name, set()), model[name]
        if nodes != offered if is_judged else not nodes >= offered:
            wrong.append(f"{way} {name}: {sorted(nodes)}, not {sorted(offered)}, for {spec}")
        if is_judged:
            judged += 1
            seen[way].update(host in offered for host in hosts)
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(wrong[:12])
    assert {way: seen[way] for way, _, _ in probes.values() if len(seen[way]) < 2} == {}
    assert judged >= 1000
    print(f"{judged} of {len(probes)} pods are judged")


def random_gang(island, name):
    """Workers of one kind with up to three constraints, and sometimes a launcher with none."""
    dice = island.dice
    families = dice.sample(
        [island.relations] * 2 + [island.volumes, island.devices], dice.choice([1, 1, 2, 2, 3])
    )
    needs, pods = island.pods(
        name, dice.choice([2, 2, 3, 4]), map(dice.choice, families), name, gpus=(0, 1, 2)
    )
    # A worker that has to follow a launcher waits 5 minutes for kube-scheduler's sweep.
    if not pods[0]["spec"].keys() & {"affinity", "topologySpreadConstraints"}:
        pods += island.pods(name, dice.randint(0, 1), [], name, gpus=(0,))[1]
    return [*needs, pod_group(name, len(pods), island.name), *pods]


def test_every_random_gang_that_gets_a_plan_starts_on_it(bare):
    bare.install_crd(crds.PLUGINS)
    islands = settle(bare, 95)
    gangs = [random_gang(island, f"gang{index}") for index in range(4) for island in islands]
    create(bare, (each for objects in gangs for each in objects))
    wait_for_controllers(bare)
    bare.start_extender()
    bare.start_configured_scheduler()

    def steps():
        return Counter(
            re.findall(r"Planned|Released|GaveUp|TimedOut|BindFailed", bare.log("extender"))
        )

    def is_over():
        provision(bare)
        before = steps()
        return before["Planned"] == before["Released"] >= 100 and not wait_until(
            lambda: steps() != before, 3
        )

    # On a busy machine, kube-scheduler takes over a minute to try each pod once.
    wait_until(lambda: is_over() or len(steps()) > 2, 300, step=1)
    assert re.findall(r".*(?:GaveUp|TimedOut|BindFailed).*", bare.log("extender")) == []
    assert steps()["Planned"] == steps()["Released"] >= 100
    print(steps())
