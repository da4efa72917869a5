"""A cluster gives the results of one process."""

import os

import anndata
import dask.array
import numpy as np
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import cohortde


@pytest.fixture(scope="module")
def client():
    sizes = dict(n_workers=2, threads_per_worker=1, processes=True)
    addresses = dict(host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**sizes, **addresses) as cluster, Client(cluster) as client:
        yield client


def same(result, expected):
    assert_frame_equal(result.table, expected.table, check_exact=True)
    assert_frame_equal(result.left_out, expected.left_out)


def in_blocks(adata):
    blocks = dask.array.from_array(adata.X, (500, -1), asarray=False)
    return anndata.AnnData(blocks, adata.obs, adata.var)


@pytest.mark.parametrize("method", ["joint", "ideas", "scdetect", "deseq2"])
def test_one_file(client, path, question, method):
    options = question | dict(method=method, adjust="age", drop={"donor": "donor03"})
    result, local = cohortde.run(path, client=client, **options), cohortde.run(path, **options)
    same(result, local)
    assert result.record["options"] == local.record["options"]
    assert result.record["inputs"] == [str(path)]


def test_samples_that_span_files(client, adata, question, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adata.obs.groupby("donor", observed=True)[["age"]].first().add_prefix("own_").to_csv("ages.csv")
    adata[0::3].copy().write_h5ad("a.h5ad", compression="gzip")
    adata[1::3].copy().write_h5ad("b.h5ad")
    adata[2::3].copy().write_zarr("c.zarr")
    files = ["a.h5ad", "b.h5ad", "c.zarr"]
    options = question | dict(samples="ages.csv", adjust="own_age")
    same(cohortde.run(files, client=client, shares=5, **options), cohortde.run(files, **options))


def test_more_shares_than_samples_in_a_paired_design(client, tmp_path):
    path = cohortde.simulate(tmp_path / "paired", donors=4, cells=100, genes=100, paired=True)
    options = dict(design="~ condition + (1|donor)")
    same(cohortde.run(path, client=client, shares=11, **options), cohortde.run(path, **options))


@pytest.mark.parametrize("form", ["blocks", "persisted", "read_lazy", "backed"])
def test_lazy_anndata(client, adata, question, tmp_path, form):
    shuffled = adata[np.random.default_rng(1).permutation(adata.n_obs)].copy()
    shuffled.write_h5ad(tmp_path / "cells.h5ad")
    lazy = in_blocks(shuffled)
    if form == "persisted":
        lazy.X = client.persist(lazy.X.map_blocks(lambda block: block.copy(), meta=lazy.X._meta))
    elif form == "read_lazy":
        shuffled.write_zarr(tmp_path / "cells.zarr")
        lazy = anndata.experimental.read_lazy(tmp_path / "cells.zarr")
    elif form == "backed":
        lazy = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    expected = cohortde.run(shuffled, **question)
    same(cohortde.run(lazy, client=client, **question), expected)
    same(cohortde.run(lazy, **question), expected)


def test_summarize(client, path, question, expected, tmp_path):
    options = dict(sample="donor", cell_type="cell_type")
    merged = cohortde.summarize(path, tmp_path / "merged.h5ad", client=client, shares=3, **options)
    whole = anndata.read_h5ad(cohortde.summarize(path, tmp_path / "whole.h5ad", **options))
    assert_frame_equal(anndata.read_h5ad(merged).obs.loc[whole.obs_names], whole.obs)
    same(cohortde.run(merged, **question), expected)


def test_errors_keep_their_class(client, path, adata, question):
    with pytest.raises(cohortde.DataError, match="varies within sample"):
        cohortde.run(path, client=client, **question | dict(sample="sex"))
    with pytest.raises(cohortde.OptionsError, match="need the cells"):
        cohortde.run(path, client=client, method="ideas", fit="kde", **question)
    with pytest.raises(cohortde.OptionsError, match="in this process's memory"):
        cohortde.run(adata, client=client, **question)


def test_a_worker_is_killed_part_way(client, adata, question, expected, tmp_path):
    lazy, mark, here = in_blocks(adata), tmp_path / "killed", os.getpid()

    def fatal_once(block, block_id=None):
        assert os.getpid() != here, "the cells were read by the client"
        if block_id[0] == 3 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return block

    lazy.X = lazy.X.map_blocks(fatal_once, meta=lazy.X._meta)
    same(cohortde.run(lazy, client=client, shares=6, **question), expected)
    assert mark.exists()
