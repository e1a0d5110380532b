import pytest

from extender.offline.errors import InputError
from extender.offline.simulate import table, trace
from extender.offline.simulate.files import read_trace
from extender.offline.simulate.trace import Job, Machine, Size
from tests.offline.simulate.traces import waits

HEADER = "job,submit_s,duration_s,workers,gpus_per_worker,cpus_per_worker\n"
SEMICOLONS = HEADER.replace(",", ";")
CLEAN = HEADER + "a,0,1200.5,2,8,1.5\nb,5000,30,1,0,\n"
JOBS = [Job("a", 0, 1200.5, 2, Size(8, 1500)), Job("b", 5000, 30, 1, Size())]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(jobs, nodes="name,gpus\nn,8\n"):
        (tmp_path / "nodes.csv").write_text(nodes)
        (tmp_path / "jobs.csv").write_bytes(jobs if isinstance(jobs, bytes) else jobs.encode())
        return read_trace("nodes.csv", "jobs.csv")

    return read


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADER + 'a,0,"1200,5",2,8,"1,5"\nb,5000,30,1,0,\n',
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Jobs; 19" racks, May\n,,,,,\n' + CLEAN,
    "long title": "x" * 200_000 + "\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n \n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "words": CLEAN.replace("submit_s", "Submit (s)").replace("gpus_per_worker", "GPUs per worker"),
    "spaces": CLEAN.replace(",", " , "),
    "column order": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "row order": HEADER + "b,5000,30,1,0,\na,0,1200.5,2,8,1.5",
    "joined files": CLEAN.replace("\nb,", f"\n{HEADER}b,"),
    "grouped by commas": HEADER + 'a,0,"1,200.5",2,8,1.5\nb,"5,000",30,1,0,\n',
    "grouped by points": SEMICOLONS + "a;0;1.200,5;2;8;1,5\nb;5.000;30;1;0;\n",
    "grouped by spaces": SEMICOLONS + "a;0;1\u202f200,5;2;8;1,5\nb;5\xa0000;30;1;0;\n",
    "floats": HEADER + "a,0.0,1.2005E+03,2.0,8.00,1.5\nb,5e3,30,1,0,NaN\n",
    "short row": CLEAN.removesuffix(",\n"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_file_as_a_spreadsheet_saves_it_reads_as_the_clean_one(read, content):
    found = read(content)
    assert (found.jobs, found.notes) == (JOBS, [])


def test_optional_columns_are_read(read):
    found = read(
        HEADER.strip() + ",memory_gib_per_worker,gpu_model,priority\na,0,1,1,1,,0.5,h100,-3",
        "name,gpus,cpus,memory_gib,model\nn,8,47.5,2,H100\n",
    )
    assert found.jobs == [Job("a", 0, 1, 1, Size(1, 0, 2**29), "h100", -3)]
    assert found.machines == [Machine("n", Size(8, 47_500, 2**31, 110), "h100")]


def test_column_that_is_not_used_is_named_since_it_may_be_misspelt(read):
    assert read(HEADER.strip() + ",priorty\na,0,1,1,1,,5").notes == [
        "jobs.csv: columns not used: priorty"
    ]


TOTALS = {
    "some cells empty": CLEAN + "Total:,,1230.5,3,8,1.5\n",
    "every column added up": CLEAN + "Total,5000,1230.5,3,8,1.5\n",
    "rounded": CLEAN + "sum,5000,1231,3,8,\n",
    "words": CLEAN + "Total,2 jobs,-,3,8,\n",
    "remark beside it": CLEAN + "Total,,,3,8,,checked\n",
    "on top": CLEAN.replace(HEADER, HEADER + "Total,5000,1230.5,3,8,1.5\n"),
}


@pytest.mark.parametrize("content", TOTALS.values(), ids=TOTALS)
def test_row_of_totals_is_left_out_with_a_note(read, content):
    found = read(content)
    assert found.jobs == JOBS
    assert [note.split(": ")[1] for note in found.notes] == ["left out as a row of totals"]


def test_subtotals_of_nodes_are_left_out_too(read):
    found = read(CLEAN, "name,gpus\na,8\nb,8\nSubtotal,16\nc,4\nd,2\nSubtotal,6\nSUM,22\n")
    assert [machine.name for machine in found.machines] == list("abcd")


@pytest.mark.parametrize("name", ["sum", "Total", "subtotal", "Gesamt"])
def test_job_or_node_may_be_named_like_a_row_of_totals(read, name):
    found = read(CLEAN + f"{name},6000,60,3,8,\n", f"name,gpus\nn,8\n{name},8\n")
    assert found.jobs == [*JOBS, Job(name, 6000, 60, 3, Size(8))]
    assert {machine.name for machine in found.machines} == {"n", name}
    assert found.notes[1] == "jobs.csv, line 4: kept, though named like a row of totals"


def test_job_called_sum_counts_towards_the_total_under_it(read):
    found = read(HEADER + "sum,0,10,1,1,\nb,5,10,1,1,\nTotal,5,20,2,2,\n")
    assert [job.name for job in found.jobs] == ["sum", "b"]


def test_three_decimals_in_plain_csv_are_taken_with_a_note(read):
    found = read(HEADER + "a,0,1.234,1,1,\n")
    assert found.jobs[0].duration == 1.234
    assert found.notes == ["jobs.csv, line 2: took the point in 1.234 as decimal"]


BAD = {
    SEMICOLONS + "a;0;1.234;1;1;": "line 2: duration_s is 1.234, .* write 1.2340 or 1234",
    HEADER + 'a,0,"1,234",1,1,': "line 2: duration_s is 1,234, which may be a decimal",
    SEMICOLONS + "a;0,5;1.5;1;1;\nb;0;1,234;1;1;": "line 3: duration_s is 1,234, which may be",
    HEADER + "a,0,1,5,2,8,": "line 2: 7 cells under 6 columns",
    "title\n" + HEADER + "\na,0,1:30,1,1,": "line 4: duration_s is '1:30', which is not a number",
    HEADER + '"a\nb",0,1,1,1,\nc,0,inf,1,1,': "line 4: duration_s is 'inf'",
    HEADER + "a,0,1e999,1,1,": "line 2: duration_s is 1e999, outside the limits",
    HEADER + "a,-1,1,1,1,": "line 2: submit_s is -1, outside the limits",
    HEADER + "a,0,1,0,1,": "line 2: workers is 0, outside the limits of 1 to 20,000",
    HEADER + "a,0,1,20001,1,": "line 2: workers is 20001, outside the limits",
    HEADER + "a,0,1,2000000000,1,": "line 2: workers is 2000000000, outside the limits",
    HEADER + "a,0,100000001,1,1,": "line 2: duration_s is 100000001, outside the limits",
    HEADER + "a,0,1e999999999,1,1,": "line 2: duration_s is '1e999999999', which is not a number",
    HEADER + "a,0,1,1,0.5,": "line 2: gpus_per_worker is 0.5, which is not a whole number",
    HEADER + "a,0,1,1,NA,": "line 2: gpus_per_worker is 'NA'",
    HEADER + "a,0,1,1": "line 2: gpus_per_worker is empty",
    CLEAN + "a,0,1,1,1,": "line 4: job 'a' is also on line 2",
    HEADER + '"a,0,1,1,1,\nb,0,1,1,1,': "line 2: not CSV .* check its quotes",
    CLEAN.replace("workers", "nodes"): "line 1: the header has no column workers",
    CLEAN.replace("cpus_per_worker", "Workers"): "line 1: the header has workers twice",
    HEADER: "there is no row under the header",
    "": "not CSV with a header of job, submit_s",
    "PK\3\4\0\0": "not a text file",
}


@pytest.mark.parametrize(("content", "message"), BAD.items(), ids=BAD.values())
def test_bad_file_is_refused_with_its_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"^jobs.csv[,:] {message}"):
        read(content)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(trace, "MAX_JOBS", 1), (trace, "MAX_WORKERS_IN_ALL", 2), (table, "MAX_BYTES", 50)],
)
def test_trace_past_a_limit_is_refused(read, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=r"^jobs.csv: .* than the limit"):
        read(CLEAN)


RACKS = "name,gpus,Rack,example.com/zone\na,8,r1,z\nb,8,r2,z\nc,8,r2,NA\n"
PLACED = "job,submit_s,duration_s,workers,gpus_per_worker,time_limit_s,required_topology\n"


def test_other_columns_of_nodes_are_labels_in_which_a_job_can_be_kept(read):
    found = read(PLACED + "a,0,100,2,8,90.5,rack\nb,1,100,1,8,,\nc,2,100,3,8,,RACK\n", RACKS)
    assert found.machines[0].labels == (("example.com/zone", "z"), ("rack", "r1"))
    assert found.machines[2].labels == (("rack", "r2"),)
    assert [job.time_limit for job in found.jobs] == [91, 0, 0]
    assert waits(found) == {"a": 0, "b": 0, "c": None}


def test_preferred_topology_gives_way(read):
    jobs = PLACED.replace("required", "preferred") + "a,0,100,3,8,,rack\n"
    assert waits(read(jobs, RACKS)) == {"a": 0}


def test_topology_must_name_a_column_of_the_nodes(read):
    with pytest.raises(
        InputError, match="line 2: required_topology is 'row', but the nodes have no"
    ):
        read(PLACED + "a,0,100,2,8,,row\n", RACKS)
