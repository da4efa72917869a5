"""What the command does as a process: exit statuses, the terminal, signals and a full disk."""

import json
import os
import pty
import resource
import signal
import subprocess
import termios

import pandas as pd
import pytest

from support import PROGRAM

DESIGN = ["--sample", "sample", "--cell-type", "cell_type", "--test", "condition"]
SLOW = [*DESIGN, "--method", "ideas", "--fit", "dca"]


def cohortde(*arguments, **options):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    name = tmp_path_factory.mktemp("command") / "cohort"
    cohortde("simulate", "--out", name, "--genes", "500", check=True)
    return name.with_suffix(".h5ad")


@pytest.fixture
def earlier(cohort, tmp_path):
    out = tmp_path / "results"
    cohortde("run", cohort, *DESIGN, "--out", out, check=True)
    return out


def test_the_demo_finds_true_changes(tmp_path):
    done = cohortde("demo", cwd=tmp_path, check=True)
    assert "cohortde run " in done.stdout and done.stderr == ""
    [results], [truth] = (list(tmp_path.rglob(name)) for name in ("results.tsv", "*.truth.tsv"))
    rows = pd.read_csv(results, sep="\t").merge(pd.read_csv(truth, sep="\t"))
    called = rows[rows.significant]
    assert len(called) > 100 and (called.kind == "none").mean() < 0.1


def test_the_record_can_repeat_the_run(earlier):
    record = json.loads((earlier / "run.json").read_text())
    assert record["options"]["method"] == "joint" and record["seed"] == 1
    [contrast] = record["contrasts"]
    assert {"tree", "prior", "noise_correlation"} <= set(contrast)
    table = pd.read_csv(earlier / "results.tsv", sep="\t").groupby("cell_type")
    for entry in contrast["cell_types"]:
        rows = table.get_group(entry["cell_type"])
        assert entry["significant"] == rows.significant.sum() and 0 < entry["changed_share"] < 1
        assert entry["samples"] == sum(entry["cell_type"] in s["cells"] for s in record["samples"])


def test_bad_input_gives_one_line_and_spares_earlier_results(cohort, earlier, tmp_path):
    before, cut = contents(earlier), tmp_path / "cut.h5ad"
    cut.write_bytes(cohort.read_bytes()[: cohort.stat().st_size // 2])
    for arguments, status, words in [
        ([cut, *DESIGN], 1, "cut.h5ad"),
        ([tmp_path / "absent.h5ad", *DESIGN], 1, "absent.h5ad"),
        ([cohort, *DESIGN, "--adjust", "agee"], 2, "'age'"),
        ([cohort, *DESIGN, "--adjust", "cell_type"], 1, "varies within sample"),
        ([cohort, *DESIGN, "--permutations", "99"], 2, "--method ideas"),
    ]:
        done = cohortde("run", *arguments, "--out", earlier)
        assert (done.returncode, done.stderr.count("\n")) == (status, 1) and words in done.stderr
    assert contents(earlier) == before


def test_an_unusable_out_is_refused_before_the_input_is_read(tmp_path):
    (tmp_path / "taken").write_text("mine")
    for arguments, words in [
        (["run", *DESIGN, "--out", "taken"], "taken: is a file"),
        (["run", *DESIGN, "--out", "taken/a/b"], "taken: is a file"),
        (["summarize", *DESIGN[:4], "--out", "taken/a.h5ad"], "taken: is a file"),
        (["summarize", *DESIGN[:4], "--out", "."], "not a regular file"),
        (["run", *DESIGN, "--out", "new/folder"], "absent.h5ad"),
    ]:
        done = cohortde(*arguments, "absent.h5ad", cwd=tmp_path)
        assert done.returncode == 1 and words in done.stderr, done.stderr
    assert contents(tmp_path) == {"taken": b"mine"}


def test_distances_go_with_the_run_that_wrote_them(cohort, tmp_path):
    run, distances = ["run", cohort, *DESIGN, "--out", tmp_path], tmp_path / "distances.tsv"
    cohortde(*run, "--method", "ideas", "--save-distances", check=True)
    assert cohortde(*run, "--adjust", "agee").returncode == 2 and distances.exists()
    cohortde(*run, check=True)
    assert not distances.exists()
    distances.write_text("mine")
    cohortde(*run, check=True)
    assert distances.read_text() == "mine"


def test_a_full_disk_spares_earlier_results(cohort, earlier):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = contents(earlier)
    options = [*DESIGN, "--method", "deseq2", "--out", earlier]
    done = cohortde("run", cohort, *options, preexec_fn=limit)
    assert done.returncode == 1 and "results.tsv" in done.stderr
    assert contents(earlier) == before


def test_a_terminal_shows_progress_and_ctrl_c_spares_earlier_results(cohort, earlier):
    before, (screen, terminal) = contents(earlier), pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [PROGRAM, "run", cohort, *SLOW, "--out", earlier]
    process = subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"%" not in shown:
        shown += os.read(screen, 1024)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert contents(earlier) == before


def test_more_files_than_may_be_open_by_default(tmp_path):
    def limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (16, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    sizes = ["--genes", "50", "--donors", "3", "--cells", "60"]
    cohortde("simulate", "--out", tmp_path / "0", *sizes, check=True)
    paths = [tmp_path / f"{number}.h5ad" for number in range(30)]
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())
    done = cohortde("run", *paths, *DESIGN, "--out", tmp_path / "out", preexec_fn=limit)
    assert "cells from several inputs" in done.stdout, done.stderr
