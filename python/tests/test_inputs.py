"""Every way to hold the same cells gives the table of the file."""

import tracemalloc

import anndata
import dask.array
import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import cohortde

FORMS = {
    "csr": lambda x: x,
    "csc": lambda x: x.tocsc(),
    "csr_array of int64": lambda x: sparse.csr_array(x, dtype=np.int64),
    "dense": lambda x: x.toarray().astype(np.uint16),
    "dense by gene": lambda x: np.asfortranarray(x.toarray(), np.float64),
    "dense with strides": lambda x: np.repeat(x.toarray(), 2, axis=1)[:, ::2],
    "big-endian": lambda x: x.toarray().astype(">i4"),
    "dask of csr": lambda x: dask.array.from_array(x, (700, 50), asarray=False),
    "dask of csc": lambda x: dask.array.from_array(x.tocsc(), (-1, 50), asarray=False),
    "dask of dense": lambda x: dask.array.from_array(x.toarray(), (700, 50)),
    "dask of dense by gene": lambda x: dask.array.from_array(x.toarray(), (-1, 50)),
}


def same(result, expected):
    assert_frame_equal(result.table, expected.table, rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_forms(adata, question, expected, form):
    adata.X = FORMS[form](adata.X)
    same(cohortde.run(adata, **question), expected)


@pytest.mark.parametrize("form", ["csr", "csc", "dense", "dask of csr"])
@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_views(adata, question, form):
    stored = anndata.AnnData(FORMS[form](adata.X), adata.obs, adata.var)
    resampled = np.random.default_rng(1).integers(adata.n_obs, size=adata.n_obs)
    is_kept = (adata.obs["donor"] != adata.obs["donor"].iloc[0]).to_numpy()
    for index in [is_kept, (resampled, np.arange(100, 10, -1)), (slice(None), np.arange(5, 95))]:
        view = stored[index]
        same(cohortde.run(view, **question), cohortde.run(adata[index].copy(), **question))
        assert view.is_view


def test_the_matrix_is_not_copied(adata, question):
    wide = anndata.AnnData(sparse.hstack([adata.X] * 10, format="csr"), adata.obs)
    for data in [wide, wide[5:, 5:]]:
        tracemalloc.start()
        cohortde.run(data, **question | dict(cell_type=None, method="deseq2"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < wide.X.data.nbytes / 2


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_backed_with_its_own_columns(adata, question, expected, tmp_path, mode):
    adata.raw = adata
    adata.write_h5ad(tmp_path / "cells.h5ad", compression="gzip")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed=mode)
    backed.obs["individual"] = backed.obs["donor"]
    same(cohortde.run(backed, **question | dict(sample="individual")), expected)
    for layer in ["X", "raw"]:
        part = cohortde.run(backed[::2, 10:], layer=layer, **question)
        same(part, cohortde.run(adata[::2, 10:].copy(), layer=layer, **question))
    with pytest.raises(cohortde.OptionsError, match="is an input"):
        cohortde.summarize(backed, tmp_path / "cells.h5ad", sample="donor")


def test_read_lazily(adata, path, question, expected):
    with h5py.File(path) as file:
        same(cohortde.run(anndata.experimental.read_lazy(file), **question), expected)
        on_disk = anndata.AnnData(anndata.io.sparse_dataset(file["X"]), adata.obs, adata.var)
        same(cohortde.run(on_disk, **question), expected)


def test_the_counts_are_found(adata, question, expected):
    adata.layers["counts"] = adata.X
    adata.X = adata.X.log1p()
    same(cohortde.run(adata, **question), expected)
    with pytest.raises(cohortde.DataError, match="'X' does not hold counts"):
        cohortde.run(adata, layer="X", **question)


def test_several_inputs(adata, question, tmp_path):
    adata[1::2].copy().write_h5ad(tmp_path / "odd.h5ad")
    expected = cohortde.run(anndata.concat([adata[::2], adata[1::2]]), **question)
    same(cohortde.run([adata[::2], tmp_path / "odd.h5ad"], **question), expected)


def kinds(result):
    return {variable["name"]: variable["kind"] for variable in result.record["variables"]}


def test_categories_of_numbers_are_labels_and_those_of_text_are_not(adata, question, tmp_path):
    pool = adata.obs["donor"].cat.codes % 3
    adata.obs["pool"] = pool.astype("category")
    adata.obs["age"] = adata.obs["age"].astype(str).astype("category")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    summary = cohortde.summarize(adata, tmp_path / "s.h5ad", sample="donor", cell_type="cell_type")
    for data in [adata, tmp_path / "cells.h5ad", summary]:
        result = cohortde.run(data, adjust=["pool", "age"], **question)
        assert kinds(result) == {"pool": "factor", "age": "number", "condition": "factor"}


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "string", "object", "category", "float32"])
def test_columns_with_missing_values(adata, question, dtype):
    codes = adata.obs["donor"].cat.codes
    adata.obs["number"] = codes.astype("Int64").where(codes > 0).astype(dtype)
    result = cohortde.run(adata, **question | dict(sample="number"))
    assert [sample["name"] for sample in result.record["samples"]] == [str(k) for k in range(1, 12)]
    assert result.left_out.query("unit == 'cell'")["count"].iloc[0] == (codes == 0).sum()


def test_labels_are_kept_exactly(adata, question):
    adata.var_names = ["=1+1", 'a\t"b"', "NA", "β2m", *adata.var_names[4:]]
    adata.var["name"] = pd.array([None, *adata.var_names[1:].str.lower()])
    adata.obs["<b>"] = adata.obs["cell_type"].cat.rename_categories(lambda name: f"<i>{name}")
    result = cohortde.run(adata, gene_names="name", **question | dict(cell_type="<b>"))
    assert list(result.table["gene"][: adata.n_vars]) == list(adata.var_names)
    assert result.table["symbol"][:2].isna().tolist() == [True, False]
    assert "<i>" not in result._repr_html_() and "&lt;i&gt;" in result._repr_html_()


def test_what_cannot_be_read(adata, question):
    with pytest.raises(TypeError, match="not a DataFrame"):
        cohortde.run(adata.obs, **question)
    adata.layers["words"] = np.full(adata.shape, "a")
    with pytest.raises(cohortde.DataError, match="'words' cannot be read"):
        cohortde.run(adata, **question)
    adata.X.indices[0] = adata.n_vars
    with pytest.raises(cohortde.DataError, match="out of range"):
        cohortde.run(adata, layer="X", **question)
