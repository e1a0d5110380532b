"""The page at /, in a real browser."""

import gzip
from collections import Counter
from copy import copy

import pytest

from extender.core.api.records import Taint, Topology
from extender.core.explain.view import View
from testbed import objects
from testbed.processes import free_port
from testbed.waiting import wait_until
from tests.core.given import amounts, gang, given, node, nodes, occupants, pod
from tests.server.staged import application, busy_afternoon, staged
from tests.server.teams import queue, shared
from tests.server.timed import line

HOSTILE = "<img src=x onerror=alert(1)></script>?#%41&amp;"


@pytest.fixture
def cluster():
    """node-0 is full, node-1 half full, node-2 reserved and node-3 cordoned."""
    return given(
        nodes(3),
        node("node-3", cordoned=True),
        node("login", gpus=0),
        occupants(1),
        pod("half", gpus=4, node="node-1"),
        gang("next", 1, gpus=8, timeout=600),
    ).put(gang("big", 2, gpus=8))


@pytest.fixture
def page(tab, cluster):
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for("#gangs summary")
        yield tab
        assert tab.complaints() == []
        assert all(each.startswith((url, "data:")) for each in tab.requests())


def paint_at(tab, x, y):
    """The legend's name for the colour of this pixel of the picture."""
    return tab.run(f"""{{
        const [r, g, b] = picture.getContext("2d").getImageData({x}, {y}, 1, 1).data;
        const colour = `rgb(${{r}}, ${{g}}, ${{b}})`;
        const matches = (key) => getComputedStyle(key).backgroundColor === colour;
        [...document.querySelectorAll("#totals i")].find(matches)?.className
    }}""")


def squares(tab):
    """The top and the bottom of the first three."""
    return [(paint_at(tab, x, 10), paint_at(tab, x, 55)) for x in (30, 105, 180)]


def test_line_comes_first_with_each_reason(page):
    assert page.texts("#gangs summary") == [
        "1 default/big waiting 0 of 2 0s 0 of 2 members fit; short of nvidia.com/gpu; "
        "a cordon rules out 1 node",
        "default/next planned 0 of 1 0s",
    ]
    assert (page.texts("#mode"), page.texts("#notice")) == (["active"], [])


def test_picture_shows_devices_first_in_the_legends_colours_light_and_dark(page):
    expected = [("used", "used"), ("free", "used"), ("reserved", "reserved")]
    assert squares(page) == expected
    assert page.texts("#totals div") == ["used 12", "reserved 8", "free 4", "out of service 8"]
    assert "4 nodes with nvidia.com/gpu; 1 without" in page.texts("#caption")[0]
    light = page.run("picture.toDataURL()")
    page.prefer("dark")
    assert wait_until(lambda: page.run("picture.toDataURL()") != light, 10)
    assert squares(page) == expected


def test_room_that_is_reserved_while_still_in_use_is_not_counted_twice(page, cluster):
    cluster.put(pod("urgent", gpus=8, priority=9, nominated="node-0")).wait(2)
    page.wait_for("#totals", "used 12 reserved 8 free 4 used and reserved 8")
    assert (paint_at(page, 10, 30), paint_at(page, 55, 30)) == ("used", "reserved")


def test_node_is_detailed_by_pointer_keys_and_name(page):
    page.point("#picture", 105, 30)
    page.wait_for("#node", "node-1 size used reserved free nvidia.com/gpu 8 4 0 4 cpu 64 1 0 63")
    page.click("#picture", 180, 30)
    page.press("ArrowRight")
    page.wait_for("#node", "node-3 (cordoned)")
    page.type("#find-node", " LOGIN ")
    page.wait_for("#node", "login size used reserved free cpu 64 0 0 64")


def test_open_gang_says_who_holds_the_room_and_what_would_start_it(page):
    page.click("#gangs summary")
    page.wait_for("#gangs dl", "held by gang default/next: 8 nvidia.com/gpu (plan)")
    page.wait_for("#gangs dl", "to start it 2 more nodes like node-0")
    page.click("#gangs details:nth-child(2) summary")
    page.wait_for("#caption", "Gang default/next has 1 node")


def test_refresh_brings_changes_and_keeps_what_the_reader_chose(page, cluster):
    page.run("resource.value = 'cpu'; resource.dispatchEvent(new Event('change'))")
    page.click("#gangs summary")
    page.wait_for("#gangs dl", "2 pending")
    cluster.put(pod("late", cpu=2.5, node="login")).wait(4)
    page.wait_for("#used", "4.5")
    assert "2 pending" in page.texts("#gangs dl")[0]


def cards(tab, *names):
    """Their rows for GPUs added up, by column."""
    total = Counter()
    for name in names:
        tab.run(f"e = document.getElementById('find-node'); e.value = '{name}'; e.oninput()")
        heads = tab.texts("#node tr:first-of-type th")[1:]
        cells = map(int, tab.texts("#node tr:nth-of-type(2) td"))
        total.update(dict(zip(heads, cells, strict=True)))
    return {part: amount for part, amount in total.items() if part != "size"}


def totals(tab):
    return dict(zip(tab.texts("#totals dt"), map(int, tab.texts("#totals dd")), strict=True))


def test_room_kept_through_min_resources_is_not_free(tab):
    app = gang("app", 1, on=["node-0"], resources=amounts(gpus=20))
    with staged(given(nodes(3), app).put(gang("train", 1, gpus=8))) as url:
        tab.open(url)
        tab.wait_for("#caption", "20 is reserved through minResources")
        assert totals(tab) == {"used": 0, "reserved": 20, "free": 4}
        assert cards(tab, "node-0", "node-1", "node-2") == totals(tab)


def test_nodes_that_take_no_pods_have_no_free_room(tab):
    def tainted(name):
        return node(name, taints=(Taint(f"node.kubernetes.io/{name}", "NoSchedule"),))

    fleet = [
        node("fine"),
        node("drained", cordoned=True),
        *map(tainted, ("unreachable", "not-ready")),
    ]
    with staged(given(fleet, pod("stuck", gpus=2, node="unreachable"))) as url:
        tab.open(url)
        tab.wait_for("#totals", "used 2 reserved 0 free 8 out of service 22")
        assert cards(tab, "fine", "drained", "not-ready", "unreachable") == totals(tab)
        assert tab.texts("#node caption") == ["unreachable (unreachable)"]


@pytest.mark.parametrize("healthy", [1, 0])
def test_pods_on_a_node_that_has_lost_its_devices_still_use_them(tab, healthy):
    cluster = given(nodes(1 + healthy), occupants(1, gpus=6)).put(node("node-0", gpus=0))
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for("#totals", f"used 6 reserved 0 free {8 * healthy}")
        assert cards(tab, *(each.name for each in nodes(1 + healthy))) == totals(tab)


@pytest.mark.parametrize("is_open", [False, True])
def test_row_has_the_counts_of_today(tab, is_open):
    cluster = given(nodes(3), occupants(3), gang("train", 3, gpus=8))
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for(".reason", "0 of 3 members fit")
        if is_open:
            tab.click("#gangs summary")
            tab.wait_for("#gangs dl", "at least 24")
        cluster.delete("occupant-0").put(gang("train", 4, gpus=8)).delete("occupant-1").wait(2)
        tab.wait_for(".size", "0 of 4")
        assert "2 of 4 members fit" in tab.texts(".reason")[0]
        if is_open:
            tab.wait_for("#gangs dl", "4 pending short by at least 16")


def test_open_gang_says_how_many_more_hold_the_room(tab):
    with staged(given(nodes(12), occupants(12), gang("train", 1, gpus=8))) as url:
        tab.open(url)
        tab.wait_for("#gangs summary")
        tab.click("#gangs summary")
        tab.wait_for("#gangs dl", "and 7 more")


@pytest.mark.parametrize("only_waiting", [False, True])
def test_open_gang_stays_in_view_when_it_starts(tab, only_waiting):
    others = [each for n in range(120) for each in gang(f"job-{n}", 1, gpus=9)]
    cluster = given(nodes(1), occupants(1), gang("first", 1, gpus=8), others)
    top = "document.querySelector('details[open]')?.getBoundingClientRect().top"
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for("#gangs summary")
        if only_waiting:
            tab.click("#states [data-state=waiting]")
        tab.click("#gangs summary")
        tab.wait_for("#gangs dl", "1 pending")
        before = tab.run(top)
        cluster.delete("occupant-0").schedule("first-0").wait(2)
        tab.wait_for("details[open]", "default/first running 1 of 1")
        assert tab.run(top) == pytest.approx(before, abs=1)


def test_names_and_labels_stay_text(tab):
    cluster = given(node(HOSTILE), gang(HOSTILE, 1, selector={"zone": HOSTILE}))
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for(".name", f"default/{HOSTILE}")
        tab.click("#gangs summary")
        tab.wait_for("#gangs dl", "1 pending")
        tab.wait_for(".reason", f"node selector zone={HOSTILE}")
        tab.point("#picture")
        tab.wait_for("#node caption", HOSTILE)
        assert (tab.run("document.images.length"), tab.complaints()) == (0, [])


def test_policy_refuses_a_script_that_is_not_the_pages_own(tab, cluster):
    with staged(cluster) as url:
        tab.open(url)
        tab.wait_for("#mode")
        with pytest.raises(AssertionError, match="TrustedScript"):
            tab.run("document.createElement('script').text = 'document.title = 1'")
    policy = application(cluster).test_client().get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy


def test_5000_nodes_and_2000_gangs_fit_a_screen_and_can_be_searched(tab):
    waiting = [each for n in range(2000) for each in gang(f"job-{n}", 1, gpus=9)]
    with staged(given(nodes(5000), occupants(2500), waiting).wait(2)) as url:
        tab.open(url)
        tab.wait_for("#used", "20,000")
        assert tab.run("picture.getBoundingClientRect().bottom < innerHeight")
        assert paint_at(tab, 2, 2) == "used"
        assert paint_at(tab, 2, tab.run("picture.height") - 4) == "free"
        assert (len(tab.texts(".name")), tab.texts("#states button")) == (100, ["2,000 waiting"])
        tab.click("#more")
        tab.wait_for("#more", "1,800 left")
        tab.type("#find-gang", "job-1999")
        assert tab.texts(".name") == ["default/job-1999"]
        tab.type("#find-node", "node-4999")
        tab.wait_for("#node caption", "node-4999")
        assert tab.complaints() == []


def test_state_button_filters_the_list(page):
    page.click("#states [data-state=planned]")
    assert page.texts(".name") == ["default/next"]


def test_page_says_when_the_extender_is_syncing_stale_or_gone(tab, extender):
    status = copy(extender)
    status.port = free_port()
    extender.api.listing.clear()
    extender.spawn("--stale-after", 1, "--status-bind", f"127.0.0.1:{status.port}")
    extender.wait_for(lambda: status.get("/healthz")[0] == 200)
    tab.open(f"http://127.0.0.1:{status.port}/")
    tab.wait_for("#notice", "The cache is not synced yet")
    extender.api.listing.set()
    tab.wait_for("#no-gangs", "No gangs.")
    extender.api.read_status = 503
    tab.wait_for("#notice", "the cache has been stale")
    extender.process.terminate()
    tab.wait_for("#notice", "No answer from the extender")
    assert tab.texts("#free") == ["16"]


def test_standby_shows_its_nodes_but_does_not_claim_that_nobody_waits(tab, extender):
    extender.api.add(*objects.occupants(1))
    extender.start("--follow-lease", "kube-system/gangs", "--lease-identity", "here")
    tab.open(f"http://127.0.0.1:{extender.port}/")
    tab.wait_for("#notice", "This extender is on standby")
    assert tab.texts("#no-gangs, #used") == ["Only an active extender has a queue.", "8"]


def test_viewers_share_one_look_at_the_engine(cluster, monkeypatch):
    looks, look = [], View.nodes
    monkeypatch.setattr(View, "nodes", lambda view: looks.append(view) or look(view))
    client = application(cluster).test_client()
    packed = client.get("/?data", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.data) == client.get("/?data").data
    assert len(looks) == 1
    cluster.wait(2)
    client.get("/?data")
    assert len(looks) == 2


def test_page_without_queues_has_no_section_for_them(page):
    assert page.run("teams.hidden")


def test_queues_are_a_tree_that_can_be_searched_and_their_text_stays_text(tab):
    with staged(shared(queue("web", parent=HOSTILE))) as url:
        tab.open(url)
        tab.wait_for("#queues tr")
        assert [" ".join(each.split()) for each in tab.texts("#queues tr")] == [
            "research nvidia.com/gpu 24 16 16 1",
            "speech nvidia.com/gpu 16 0 0",
            "vision nvidia.com/gpu 8 24 16 8 16 1",
            "pool h100 nvidia.com/gpu 8 8",
            "stray 0",
            "its parent gone does not exist",
            "web 0",
            f"its parent {HOSTILE} does not exist",
        ]
        assert "vision/tune in vision" in tab.texts("#gangs summary")[0]
        tab.type("#find-queue", "spee")
        assert tab.texts("#queues th") == ["research", "speech"]
        assert tab.complaints() == []


def test_gang_says_when_it_should_start_or_whose_run_time_is_missing(tab):
    with staged(line(first=0)) as url:
        tab.open(url)
        tab.wait_for("#gangs summary", "should start within about 59m")
        tab.click("#gangs details:nth-child(2) summary")
        tab.wait_for("#gangs dl", "starts unknown, since the run time of gang default/first is")
        assert tab.complaints() == []


def test_cluster_in_the_manuals_picture_shows_queues_and_an_estimate(tab):
    with staged(busy_afternoon()) as url:
        tab.open(url)
        tab.wait_for("#queues tr", "product")
        tab.wait_for("#gangs summary", "should start within about")


def test_page_without_levels_offers_no_grouping(page):
    assert page.run("level.hidden")


def test_nodes_are_grouped_by_level_and_the_closest_domain_is_named(tab):
    homes = {"n0": ("y", "1"), "n1": (HOSTILE, "1"), "n2": ("y", "1"), "n3": ("y", "2")}
    fleet = [node(name, labels={"block": b, "rack": r}) for name, (b, r) in homes.items()]
    wide = gang("wide", 3, gpus=8, topology=Topology("rack"))
    with staged(given(node("bare"), fleet, wide, topology_levels=("block", "rack"))) as url:
        tab.open(url)
        tab.wait_for("#gangs summary")
        tab.run("level.value = 'rack'; level.dispatchEvent(new Event('change'))")
        tab.wait_for("#caption", "5 nodes with nvidia.com/gpu in 3 domains")
        tab.click("#picture", 30, 40)
        tab.wait_for("#node", f"block {HOSTILE} rack {HOSTILE}/1")
        for name in "n0", "n2", "n3", "bare":
            tab.press("ArrowRight")
            tab.wait_for("#node caption", name)
        tab.wait_for("#node", "rack (none)")
        tab.click("#gangs summary")
        tab.wait_for("#gangs dl", "closest rack=y/1, which lacks at least 8 nvidia.com/gpu")
        assert (tab.run("document.images.length"), tab.complaints()) == (0, [])
