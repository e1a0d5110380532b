"""Seeded random corners of a cluster, each with its own nodes, namespaces, volumes and devices."""

from itertools import count, groupby
from random import Random

from testbed import claims
from testbed.objects import HOSTNAME, REQUIRED, labelled, namespace, node, pod, resource
from testbed.waiting import wait_until

CONTROLLERS = ("persistentvolume-binder", "resourceclaim-controller", "ephemeral-volume-controller")
ZONE = "topology.kubernetes.io/zone"
DISK_DRIVER = "disk.example.com"


class Island:
    """Each way to constrain a pod changes some like pods, and returns the objects they need."""

    def __init__(self, number):
        self.dice, self.name, self._serial = Random(number), f"i{number}", count()
        self.rack, self.driver = f"rack-of-{self.name}", f"{self.name}.example.com"
        self.hosts = [f"{self.name}-n{index}" for index in range(self.dice.randint(3, 5))]
        self.relations = [self.affinity, self.anti_affinity, self.spread]
        self.volumes = [self.bound, self.zonal, self.unbound, self.ephemeral, self.provisioned]
        self.volumes += [self.attached, self.exclusive]
        self.devices = [self.counted, self.selected, self.all_of, self.first_available, self.shared]

    def ground(self):
        dice, name = self.dice, self.name
        yield labelled(namespace(name), {"team": "ours"})
        yield labelled(namespace(f"{name}-other"), {"team": dice.choice(["ours", "theirs"])})
        yield claims.storage_class(name)
        allowed = [{"matchLabelExpressions": [{"key": self.rack, "values": ["x"]}]}]
        yield claims.storage_class(f"{name}-made", DISK_DRIVER, allowedTopologies=allowed)
        yield claims.device_class(name, self.driver)
        yield from claims.promised_disk(f"{name}-once", "", name, accessModes=["ReadWriteOncePod"])
        for host in self.hosts:
            yield from self._host(host)
        is_zonal = dice.random() < 0.3
        for index in range(dice.randint(3, 7)):
            home = (dice.choice("xy"), self.rack) if is_zonal else (dice.choice(self.hosts),)
            size = dice.randint(1, 2)
            yield claims.disk(f"{name}-free-{index}", *home, size=size, storageClassName=name)

    def _host(self, host):
        dice = self.dice
        labels = {self.rack: dice.choice([*"xxyyz", None]), ZONE: dice.choice(["a", "b", None])}
        labels = {key: value for key, value in labels.items() if value} | {"island": self.name}
        taints = [{"key": "spot", "effect": "NoSchedule"}] if dice.random() < 0.1 else []
        yield node(host, labels=labels | {"tier": dice.choice("ppq")}, taints=taints)
        limit = {"name": DISK_DRIVER, "nodeID": host, "allocatable": {"count": dice.randint(1, 3)}}
        yield resource("storage.k8s.io/v1", "CSINode", host, spec={"drivers": [limit]})
        model, memory = dice.choice([("A100", "40Gi"), ("H100", "80Gi")])
        details = {
            "attributes": {"model": {"string": model}},
            "capacity": {"memory": {"value": memory}},
        }
        if size := dice.choice([0, 1, 2, 4, 4]):
            yield claims.device_slice(host, size, self.driver, **details)

    def pods(self, prefix, number, ways, group="", home=None, gpus=(0, 1, 2, 4)):
        """The objects that so many like pods need, and the pods."""
        dice = self.dice
        selector = {"island": self.name, **({"tier": "p"} if dice.random() < 0.15 else {})}
        details = {"gpus": dice.choice(gpus), "nodeSelector": selector}
        labels = {"app": dice.choice("aab"), "revision": dice.choice("112")}
        names = (f"{self.name}-{prefix}-{next(self._serial)}" for _ in range(number))
        pods = [
            labelled(pod(n, group, namespace=home or self.name, **details), labels) for n in names
        ]
        return [each for way in ways for each in way(pods) or ()], pods

    def tenants(self):
        dice = self.dice
        for _ in range(dice.randint(2, 6)):
            home = dice.choice([self.name] * 3 + [f"{self.name}-other"])
            ways = [self.anti_affinity, self.counted, self.attached, self.unbound, self.exclusive]
            chosen = dice.sample(ways, dice.choice([0, 1, 1]) if home == self.name else 0)
            needs, pods = self.pods("tenant", 1, chosen, home=home)
            yield from (*needs, *pods)

    # Relations.

    def _selection(self):
        dice = self.dice
        by_expression = {"key": "app", "operator": dice.choice(["In", "NotIn"]), "values": ["b"]}
        selectors = [
            {"matchLabels": {"app": dice.choice("aab")}},
            {"matchExpressions": [by_expression]},
        ]
        return {
            "labelSelector": dice.choices([*selectors, {}], [6, 2, 1])[0],
            "topologyKey": dice.choice([HOSTNAME, self.rack]),
            **({"matchLabelKeys": ["revision"]} if dice.random() < 0.25 else {}),
        }

    def _terms(self, kind, pods):
        scopes = [{"namespaces": [f"{self.name}-other"]}, {"namespaceSelector": {}}]
        scopes += [{"namespaceSelector": {"matchLabels": {"team": "ours"}}}, {}, {}, {}, {}]
        terms = [
            self._selection() | self.dice.choice(scopes) for _ in range(self.dice.choice([1, 1, 2]))
        ]
        for each in pods:
            each["spec"].setdefault("affinity", {})[kind] = {REQUIRED: terms}

    def affinity(self, pods):
        self._terms("podAffinity", pods)

    def anti_affinity(self, pods):
        self._terms("podAntiAffinity", pods)

    def spread(self, pods):
        dice, by_key = self.dice, {}
        for _ in range(dice.choice([1, 1, 2])):
            each = self._selection() | {"whenUnsatisfiable": "DoNotSchedule"}
            each["maxSkew"], each["minDomains"] = (
                dice.choice([1, 1, 2]),
                dice.choice([None, None, 3]),
            )
            each["nodeAffinityPolicy"] = dice.choice([None, None, "Honor", "Ignore"])
            each["nodeTaintsPolicy"] = dice.choice([None, "Honor", "Ignore"])
            by_key[each["topologyKey"]] = each
        _set(pods, topologySpreadConstraints=list(by_key.values()))

    # Volumes.

    def _shared_disk(self, pods, *home, **details):
        name = f"{self.name}-v{next(self._serial)}"
        _set(pods, volumes=claims.mount(name))
        return claims.promised_disk(
            name, *home, self.name, accessModes=["ReadWriteMany"], **details
        )

    def bound(self, pods):
        home, key = self.dice.choice([(self.dice.choice(self.hosts), HOSTNAME), ("x", self.rack)])
        return self._shared_disk(pods, home, key=key)

    def zonal(self, pods):
        volume, claim = self._shared_disk(pods, "")
        return labelled(volume, {ZONE: self.dice.choice(["a", "b", "a__b"])}), claim

    def unbound(self, pods):
        return claims.with_disks(pods, self.name, self.dice.randint(1, 2))[: len(pods)]

    def ephemeral(self, pods):
        spec = claims.disk_claim("", size=self.dice.randint(1, 2), storageClassName=self.name)[
            "spec"
        ]
        _set(
            pods,
            volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}],
        )

    def provisioned(self, pods):
        return claims.with_disks(pods, f"{self.name}-made")[: len(pods)]

    def attached(self, pods):
        number = self.dice.randint(1, 2)
        for each in pods:
            names = [f"{each['metadata']['name']}-{index}" for index in range(number)]
            _set([each], volumes=claims.mount(*names))
            for name in names:
                source = {"driver": DISK_DRIVER, "volumeHandle": name}
                yield from claims.promised_disk(name, "", self.name, csi=source)

    def exclusive(self, pods):
        _set(pods, volumes=claims.mount(f"{self.name}-once"))

    # Devices.

    def _request(self, count, is_picky=False):
        own = f"device.attributes['{self.driver}']"
        selectors = [
            f"{own}.model == 'H100'",
            f"{own}.model.lowerAscii().matches('^a[0-9]+')",
            f"device.capacity['{self.driver}'].memory.isGreaterThan(quantity('50Gi'))",
        ]
        return claims.exactly(count, self.dice.choice(selectors) if is_picky else "", self.name)

    def _template(self, pods, *alternatives):
        name = f"template-{next(self._serial)}"
        _set(pods, resourceClaims=claims.from_template(name))
        return [claims.device_template(name, *alternatives, namespace=self.name)]

    def counted(self, pods):
        return self._template(pods, self._request(self.dice.randint(1, 2)))

    def selected(self, pods):
        return self._template(pods, self._request(self.dice.randint(1, 2), is_picky=True))

    def all_of(self, pods):
        return self._template(pods, self._request(0, self.dice.random() < 0.3))

    def first_available(self, pods):
        own, models = f"device.attributes['{self.driver}']", self.dice.sample(["A100", "H100"], 2)
        wishes = ((self.dice.randint(1, 3), f"{own}.model == '{each}'") for each in models)
        return self._template(pods, *(claims.exactly(*each, self.name) for each in wishes))

    def shared(self, pods):
        name = f"claim-{next(self._serial)}"
        _set(pods, resourceClaims=claims.sharing(name))
        return [
            claims.device_claim(name, self._request(self.dice.randint(1, 3)), namespace=self.name)
        ]


def _set(pods, **spec):
    for each in pods:
        each["spec"].update(spec)


def create(cluster, objects):
    """Each after what it names. A claim that comes before its volume is left for up to 15 s."""
    stages = {"Namespace": 0, "PersistentVolumeClaim": 2, "Pod": 3}

    def stage(item):
        return stages.get(item["kind"], 1)

    for _, together in groupby(sorted(objects, key=stage), stage):
        cluster.create_many(together)


def all_pods(cluster):
    found = cluster.items("/api/v1/pods")
    return {each["metadata"]["name"]: {**each, "apiVersion": "v1", "kind": "Pod"} for each in found}


def is_decided(item):
    conditions = item["status"].get("conditions", [])
    return any(each["status"] == "True" or each["reason"] == "Unschedulable" for each in conditions)


def wait_for_controllers(cluster):
    """Until every claim that a pod asks for exists, and no volume is Pending."""

    def is_done():
        pods = [each["spec"] | each["status"] for each in all_pods(cluster).values()]
        wanted = sum("ephemeral" in volume for each in pods for volume in each.get("volumes", ()))
        made = cluster.items("/api/v1/persistentvolumeclaims")
        volumes = cluster.items("/api/v1/persistentvolumes")
        return (
            all(
                "resourceClaimStatuses" in p
                for p in pods
                if "TemplateName" in str(p.get("resourceClaims"))
            )
            and sum("ownerReferences" in each["metadata"] for each in made) >= wanted
            and all(each["status"]["phase"] != "Pending" for each in volumes)
            and all(c["status"]["phase"] == "Bound" for c in made if c["spec"].get("volumeName"))
        )

    assert wait_until(is_done, 120, step=1)


def settle(cluster, number):
    """So many islands, with the tenants that the stock scheduler has found room for."""
    islands = [Island(each) for each in range(number)]
    create(cluster, (each for island in islands for each in island.ground()))
    cluster.start_controller_manager(*CONTROLLERS)
    create(cluster, (each for island in islands for each in island.tenants()))
    wait_for_controllers(cluster)
    cluster.start_scheduler()
    assert wait_until(lambda: all(map(is_decided, all_pods(cluster).values())), 120, step=1)
    cluster.kill("scheduler")
    cluster.delete(
        *(each for each in all_pods(cluster).values() if not each["spec"].get("nodeName"))
    )
    return islands
