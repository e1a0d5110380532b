import pytest

from extender.offline.errors import InputError
from extender.offline.simulate.files import read_trace
from extender.offline.simulate.trace import Need, Size, Team
from tests.offline.simulate.traces import waits

NODES = "name,gpus,cpus,memory_gib,model\na,8,64,512,A100\nb,8,64,512,A100\nc,8,64,512,H100\n"
HEADER = "JobID|Account|Submit|Elapsed|Timelimit|NNodes|AllocTRES|State\n"
DAY, MIDNIGHT = "2026-12-14T", 1797206400
TRES = "billing=128,cpu=16,gres/gpu=16,mem=64G,node=2"


def row(job="7", elapsed="01:00:00", limit="1-00:30:00", nodes=2, tres=TRES, state="COMPLETED"):
    return f"{job}|Vision|{DAY}00:00:00|{elapsed}|{limit}|{nodes}|{tres}|{state}\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(jobs, nodes=NODES):
        (tmp_path / "nodes.csv").write_text(nodes)
        (tmp_path / "sacct.txt").write_text(jobs)
        return read_trace("nodes.csv", "sacct.txt")

    return read


PRINTED = {
    "plain": HEADER + row(),
    "-p": (HEADER + row()).replace("\n", "|\n"),
    "steps": HEADER + row() + row("7.batch") + row("7.0"),
    "joined": (HEADER + row()) * 2,
    "prompt": "$ sacct -P\n" + HEADER + row(),
    "--delimiter": (HEADER + row()).replace("|", ";"),
    "start and end": "ReqTRES|End|Start|TimelimitRaw|Submit|Account|JobIDRaw\n"
    f"{TRES}|{DAY}03:00:00|{DAY}02:00:00|1470|{DAY}00:00:00|vision|7\n",
    "raw": "JobID|Submit|ElapsedRaw|Timelimit|AllocTRES|Account|NNodes|NCPUS\n"
    f"7|{MIDNIGHT}|3600|1-00:30:00|gres/gpu=16,mem=65536|vision|2|16\n",
    "bar in a name": "JobName|" + HEADER + "a|b|" + row(),
}


@pytest.mark.parametrize("text", PRINTED.values(), ids=PRINTED)
def test_job_is_the_same_however_it_is_printed(read, text):
    [job] = read(text).jobs
    assert (job.name, job.submit, job.duration, job.time_limit) == ("7", MIDNIGHT, 3600, 88200)
    assert (job.needs, job.team) == ([Need(Size(8, 8000, 32 * 2**30))] * 2, Team("vision"))


@pytest.mark.parametrize("limit", ["UNLIMITED", "Partition_Limit", "INVALID", ""])
def test_limit_that_is_no_time_is_undeclared(read, limit):
    assert read(HEADER + row(limit=limit)).jobs[0].time_limit == 0


@pytest.mark.parametrize(
    ("tres", "gpus", "model"),
    [
        ("gres/gpu:a100=4,gres/gpu=4", 4, "a100"),
        ("gres/gpu:A100=4", 4, "a100"),
        ("gres/gpu:a100=1,gres/gpu:h100=2", 3, ""),
        ("gres/gpu=2,gres/gpumem=80G,gres/gpuutil=90", 2, ""),
    ],
)
def test_gpus_are_counted_once(read, tres, gpus, model):
    assert read(HEADER + row(nodes=1, tres=tres)).jobs[0].needs == [Need(Size(gpus), model)]


def test_gpus_that_do_not_divide_are_all_there(read):
    trace = read(HEADER + row(nodes=3, tres="gres/gpu=10"))
    assert [need.size.gpus for need in trace.jobs[0].needs] == [4, 3, 3]
    assert "do not divide" in trace.notes[0]


def test_array_tasks_are_jobs_and_components_are_one_gang(read):
    parts = row("9+0", nodes=1, tres="gres/gpu:h100=1"), row("9+1"), row("9+1.0")
    trace = read(HEADER + row("8_1") + row("8_2") + "".join(parts))
    assert {job.name: job.workers for job in trace.jobs} == {"8_1": 2, "8_2": 2, "9": 3}
    assert sorted(waits(trace).values()) == [0, 3600, 7200]


def test_notes_say_what_was_left_out_and_why(read):
    idle = {"elapsed": "00:00:00", "tres": ""}
    rows = (
        row("1", state="RUNNING"),
        row("1.batch"),
        row("2", state="CANCELLED by 1001", **idle),
        row("3_[1-9%2]", state="PENDING", **idle),
        row("4", elapsed="INVALID"),
    )
    trace = read(HEADER + "".join(rows))
    assert [job.name for job in trace.jobs] == ["1"]
    assert [note.removeprefix("sacct.txt: ") for note in trace.notes] == [
        "left out as ended before they started: 1 row (2)",
        "left out as having no valid run time: 1 row (4)",
        "left out as steps, which run inside their job: 1 row (1.batch)",
        "left out as still pending, with no run time yet: 1 row (3_[1-9%2])",
        "still running, and taken to end when sacct was run: 1 row (1)",
    ]


def test_job_with_an_unknown_end_runs_to_the_last_time_in_the_file(read):
    text = "JobID|Submit|Start|End|AllocTRES\n"
    text += f"1|{DAY}00:00:00|{DAY}01:00:00|Unknown|{TRES}\n2|{DAY}03:00:00|Unknown|Unknown|\n"
    assert [job.duration for job in read(text).jobs] == [7200]


def test_each_run_of_a_requeued_job_counts(read):
    trace = read(HEADER + row(elapsed="05:00", state="REQUEUED") + row())
    assert {job.name: job.duration for job in trace.jobs} == {"7": 300, "7#2": 3600}


def test_what_no_node_declares_is_not_asked_for(read):
    trace = read(HEADER + row(tres=TRES + ",gres/gpu:a100=16"), "name,gpus\na,8\n")
    assert (trace.jobs[0].needs[0], len(trace.notes)) == (Need(Size(8)), 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "JobID|JobName|Account|State\n7|a|b|c",
            "line 1: the header has no column Submit, Elapsed",
        ),
        ("JobID   Account  State\n------- --", "line 1: sacct cuts values short without -P"),
        (HEADER + row(elapsed="soon"), "line 2: Elapsed is 'soon', which is not a length of time"),
        (HEADER + row().replace(DAY, "14 Dec "), "SLURM_TIME_FORMAT=standard"),
        (HEADER + row(tres="gres/gpu=many"), "line 2: AllocTRES is 'gres/gpu=many', which is not"),
        (HEADER + row(tres="node=99999"), "line 2: more than the limit of 20,000 nodes"),
        (HEADER + row()[:30], "line 2: 4 cells under 8 columns"),
        (row(), "line 1: no header comes before this job"),
        (HEADER + row("7.0"), "holds no job that ran; left out as steps"),
    ],
)
def test_unusable_history_is_named(read, text, cause):
    with pytest.raises(InputError) as error:
        read(text)
    assert cause in str(error.value)
