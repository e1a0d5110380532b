"""`gangs` and `explain`, against the real routes and engine, and against what is no extender."""

import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from extender.cli import gangs, main, serve
from extender.core.explain.pictures import GangState
from tests.core.given import gang, given, group, members, node, nodes
from tests.kube.scripted import Reply, Scripted, ok
from tests.server.scripted import serving
from tests.server.staged import staged
from tests.server.timed import line as timed_line

BOTH = pytest.mark.parametrize("command", [["gangs"], ["explain", "ml/train"]], ids=" ".join)


def run(*arguments, color=False, **environment):
    return CliRunner().invoke(main, arguments, env=environment, color=color)


def assert_fails(result, exit_code, cause):
    assert (result.exit_code, result.stdout) == (exit_code, "")
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_gangs_are_listed_in_order_with_one_word_a_column_before_the_reason(url):
    assert run("gangs", "--url", url).stdout.splitlines() == [
        "PLACE   GANG             STATE        MINIMUM   PLACED   PENDING   WAITED   REASON",
        "1       default/first    waiting      3         0        3         1h2m     "
        "2 of 3 members fit; short of nvidia.com/gpu",
        "2       default/second   waiting      4         0        4         1m5s     "
        "2 of 4 members fit; short of nvidia.com/gpu; gang default/first is ahead of it",
        "-       default/few      incomplete   3         0        1         -        "
        "1 of 3 members exist",
        "-       default/old      running      1         1        0         -",
    ]


def test_json_is_the_whole_reply(url):
    listed = json.loads(run("gangs", "--json", GANG_EXTENDER_URL=url).stdout)
    assert [each["place"] for each in listed] == [1, 2, None, None]
    explained = json.loads(run("explain", "default/first", "--json", "--url", url).stdout)
    assert (explained["fit"], explained["members"][0]["uid"]) == (2, "uid-first-0")


@pytest.fixture(scope="module")
def teams_url():
    cluster = given(nodes(1), gang("old", 1, gpus=8, on=["node-0"]))
    for namespace in ("vision", "ml", "ml-ops"):
        cluster.put(group("train", 1, namespace), members("train", 1, gpus=8, namespace=namespace))
        cluster.wait(1)
    with staged(cluster.put(group("few", 3, "ml"), members("few", 1, namespace="ml"))) as url:
        yield url


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--namespace ml", ["ml/train", "ml/few"]),
        ("--state running", ["default/old"]),
        ("--state Running,incomplete", ["ml/few", "default/old"]),
        ("--state running --state incomplete", ["ml/few", "default/old"]),
        ("-n ml --state waiting", ["ml/train"]),
        ("-n default --state waiting", []),
    ],
)
def test_filters_keep_the_same_gangs_in_the_table_and_in_json(teams_url, flags, names):
    command = "gangs", "--url", teams_url, *flags.split()
    assert [row.split()[1] for row in run(*command).stdout.splitlines()[1:]] == names
    assert [each["name"] for each in json.loads(run(*command, "--json").stdout)] == names


def test_filtered_gang_keeps_its_place_in_the_whole_queue_and_all_its_fields(teams_url):
    whole = json.loads(run("gangs", "--url", teams_url, "--json").stdout)
    kept = json.loads(run("gangs", "--url", teams_url, "--json", "-n", "ml-ops").stdout)
    assert (kept, kept[0]["place"]) == ([whole[2]], 3)


def test_filter_that_keeps_nothing_is_named(teams_url):
    result = run("gangs", "--url", teams_url, "-n", "ml", "--state", "split,idle")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr == "no split or idle gangs in namespace ml\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--state pending", "'pending' is not one of 'split'"), ("-n ml/x", "name of a namespace")],
)
def test_filter_that_could_match_nothing_is_refused(teams_url, flags, cause):
    result = run("gangs", "--url", teams_url, *flags.split())
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_every_state_of_the_engine_can_be_asked_for():
    assert set(gangs.STATES) == set(GangState)


def test_states_are_coloured_on_a_terminal_unless_no_color_is_set(url):
    assert "\x1b[33mwaiting" in run("gangs", "--url", url, color=True, NO_COLOR="").stdout
    assert "\x1b" not in run("gangs", "--url", url, color=True, NO_COLOR="1").stdout


def test_no_gangs_leaves_a_pipe_empty():
    with staged(given()) as url:
        result = run("gangs", "--url", url)
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "no gangs\n")


def test_names_and_labels_stay_text():
    name = "[red]a/b ?#%41{}"
    with staged(given(node("n"), gang(name, 1, selector={"zone": "\x1b[2J\n\x9b"}))) as url:
        for command in (["gangs"], ["explain", f"default/{name}"]):
            text = run(*command, "--url", url, color=True).stdout
            assert f"default/{name}" in text
            assert r"zone=\x1b[2J\n\x9b" in text
            assert run(*command, "--url", url, "--json").stdout.isascii()


def test_unknown_gang_is_exit_1(url):
    assert_fails(run("explain", "ml/absent", "--url", url), 1, "gang ml/absent has neither pods")


@BOTH
def test_wrong_path_is_not_taken_for_an_unknown_gang(url, command):
    assert_fails(run(*command, "--url", f"{url}x"), 2, "no route for GET /x/gangs")


@BOTH
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply([b"<h1>Bad Gateway</h1>"], 502), "does not answer as an extender does (HTTP 502)"),
        (Reply([b"\xff\xfe\xfd"]), "does not answer as an extender does"),
        (ok({"hello": "world"}), "does not answer as an extender does"),
        (ok({"Error": "one\nline"}, status=500), r"500 one\nline"),
        (ok(then="drop"), "cannot reach"),
        (ok(then="cut"), "cannot reach"),
    ],
)
def test_server_that_is_no_extender_is_one_line(command, reply, cause):
    with Scripted() as server:
        server.says(reply)
        assert_fails(run(*command, "--url", server.url), 2, cause)


@BOTH
def test_extender_that_is_down_is_named(command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert_fails(run(*command, "--url", url), 2, f"cannot reach {url}: Connection refused")


def test_standby_says_to_ask_the_active_extender():
    with serving() as extender:
        extender.start("--follow-lease", "kube-system/gangs", "--lease-identity", "here")
        for command in (["gangs"], ["explain", "ml/train"]):
            result = run(*command, "--url", f"http://127.0.0.1:{extender.port}")
            assert_fails(result, 2, "on standby; ask the active one")


def test_proxy_is_not_asked_for_loopback(url):
    with Scripted() as proxy:
        result = run("gangs", "--url", url, http_proxy=proxy.url, no_proxy=None, NO_PROXY=None)
        assert (result.exit_code, proxy.requests) == (0, [])


@pytest.mark.parametrize("name", ["gangs", "explain"])
def test_default_url_is_where_serve_listens(name):
    def default(command, flag):
        return next(each.default for each in command.params if each.name == flag)

    assert default(main.get_command(None, name), "url") == "http://" + default(
        serve.command, "bind"
    )


def test_commands_start_without_the_heavy_libraries():
    script = "import sys, extender.cli.explain; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "extender.cli.gangs" in loaded
    assert not {"flask", "gevent", "kubernetes", "numpy"} & set(loaded)


def test_start_is_estimated_or_the_missing_run_time_is_named():
    with staged(timed_line(first=0)) as url:
        head, first, second = run("gangs", "--url", url).stdout.splitlines()
        explained = run("explain", "default/first", "--url", url).stdout
        listed = json.loads(run("gangs", "--url", url, "--json").stdout)
    assert [each.split()[7][:9] for each in (head, second)] == ["STARTS-IN", "unknown"]
    assert first.split()[7].startswith("59m")
    assert second.endswith("the run time of gang default/first is undeclared or outrun")
    assert "within about 59m" in explained
    assert [each["undeclared"] for each in listed] == [[], ["gang default/first"]]
