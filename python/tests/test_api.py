import inspect
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import anndata
import dask.array
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import cohortde
from cohortde import _native


def test_every_option_is_an_argument_and_is_documented():
    for function, names in zip(
        [cohortde.run, cohortde.simulate], _native.option_names(), strict=True
    ):
        arguments = inspect.signature(function).parameters
        assert set(arguments) - {"data", "out", "client", "shares", "progress"} == set(names)
        assert all(arguments[name].default is None for name in names)
        assert [name for name in arguments if f"  {name}: " not in function.__doc__] == []


def test_options_in_the_forms_of_python(adata, question):
    adata.obs["is_case"] = adata.obs["condition"] == "case"
    types = adata.obs["cell_type"].cat.categories[:2]
    result = cohortde.run(
        adata,
        sample=("donor",),
        cell_type="cell_type",
        test="is_case",
        reference={"is_case": True},
        keep={"cell_type": types},
        min_cells=np.int64(3),
    )
    assert set(result.tally["cell_type"]) == set(types)
    assert "False vs True" in result.table["contrast"][0]
    assert result.record["options"]["min_cells"] == 3


def test_a_table_may_be_named_from_the_home_folder(adata, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    samples = adata.obs[["donor", "condition"]].drop_duplicates()
    samples.rename(columns={"condition": "group"}).to_csv(tmp_path / "donors.csv", index=False)
    result = cohortde.run(adata, sample="donor", test="group", samples="~/donors.csv")
    assert result.table["contrast"][0] == "group: control vs case"


@pytest.mark.parametrize(
    "options, error, message",
    [
        (dict(sample="absent"), cohortde.OptionsError, "no column 'absent'"),
        (dict(method="limma"), cohortde.OptionsError, "method: .*deseq2"),
        (dict(fdr=float("nan")), cohortde.OptionsError, "fdr"),
        (dict(permutations=9), cohortde.OptionsError, "applies to --method ideas"),
        (dict(shares=2), cohortde.OptionsError, "only with client"),
        (dict(sample="sex"), cohortde.DataError, "varies within sample"),
        (dict(design="~ log(age)"), cohortde.DesignError, "not evaluated"),
        (dict(samples="absent.csv"), cohortde.FileError, "absent.csv"),
    ],
)
def test_errors(path, question, options, error, message):
    with pytest.raises(error, match=message):
        cohortde.run(path, **question | options)


def test_the_result(expected, tmp_path):
    called = expected.table.groupby("cell_type", observed=True)["significant"].sum()
    assert list(expected.tally["significant"]) == list(called)
    (newick,) = expected.tree.values()
    assert all(name in newick for name in called.index)
    assert "case vs control" in repr(expected)
    expected.write(tmp_path)
    assert json.loads((tmp_path / "run.json").read_text()) == expected.record
    assert (tmp_path / "report.html").exists()

    stored = pickle.loads(pickle.dumps(expected))
    assert_frame_equal(stored.table, expected.table)
    with pytest.raises(cohortde.Error, match="run the analysis again"):
        stored.write(tmp_path)


def test_a_summary_serves_for_the_cells(adata, question, expected, tmp_path):
    summary = cohortde.summarize(adata, tmp_path / "s.h5ad", sample="donor", cell_type="cell_type")
    assert anndata.read_h5ad(summary).X.sum() == adata.X.sum()
    assert_frame_equal(cohortde.run(summary, **question).table, expected.table)


@pytest.mark.parametrize("fit", ["dca", "saver"])
def test_denoised_layers_serve_for_the_training(adata, question, fit, tmp_path):
    adata.obs["pool"] = (adata.obs["donor"].cat.codes % 3).astype("category")
    made = cohortde.denoise(adata, tmp_path / "d.h5ad", fit=fit, seed=3)
    assert any(f"{fit.upper()} was trained" in note for note in made.notes)
    question = dict(question, adjust="pool", method="ideas", fit=fit, seed=3)
    direct = cohortde.run(adata, **question).table
    for stored in (made.path, anndata.read_h5ad(made.path)):
        assert_frame_equal(cohortde.run(stored, denoised=made.layers, **question).table, direct)
    with pytest.raises(cohortde.OptionsError, match="is an input"):
        cohortde.denoise(anndata.read_h5ad(made.path, backed="r"), made.path, fit=fit)


def test_inspect(adata, capsys):
    cohortde.inspect(adata)
    assert f"X: counts; {adata.n_obs} cells" in capsys.readouterr().out


def slowed(adata, before_block):
    def block(counts):
        before_block()
        return counts

    blocks = dask.array.from_array(adata.X.toarray(), (20, -1))
    return anndata.AnnData(blocks.map_blocks(block, meta=blocks._meta), adata.obs, adata.var)


def test_ctrl_c_stops_the_work_and_a_bar_is_shown(adata, question, capsys):
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The blocks are made by Python on Rust's threads, which also shows that the GIL is free.
    made = []

    def before_block():
        made.append(threading.get_ident())
        time.sleep(0.05)
        if len(made) == 15:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        cohortde.run(slowed(adata, before_block), progress=True, threads=1, **question)
    assert 15 <= len(made) < adata.n_obs // 20
    assert made[-1] != threading.get_ident()
    assert "reading cells" in capsys.readouterr().err


def test_a_block_that_fails_is_reported(adata, question):
    blocks = iter(range(2))
    with pytest.raises(cohortde.FileError, match="cannot be read: ZeroDivisionError"):
        cohortde.run(slowed(adata, lambda: 1 / (next(blocks, -1) + 1)), **question)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_work(path, question, expected, tmp_path):
    def work():
        cohortde.run(path, **question).write(tmp_path / "child")

    expected.write(tmp_path / "parent")
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_the_command(path):
    command = [sys.executable, "-m", "cohortde"]
    shown = subprocess.run([*command, "inspect", path], capture_output=True, text=True, check=True)
    assert "a file of cells" in shown.stdout
    assert subprocess.run([*command, "run", path], capture_output=True).returncode == 2
