import anndata
import matplotlib
import pytest

import cohortde

matplotlib.use("agg")


@pytest.fixture(scope="session")
def path(tmp_path_factory):
    out = tmp_path_factory.mktemp("cohort") / "cohort"
    return cohortde.simulate(out, donors=6, cells=300, genes=120, changed=0.3)


@pytest.fixture
def adata(path):
    return anndata.read_h5ad(path)


@pytest.fixture(scope="session")
def question():
    return dict(sample="donor", cell_type="cell_type", test="condition", reference="control")


@pytest.fixture(scope="session")
def expected(path, question):
    result = cohortde.run(path, **question)
    assert result.table["significant"].any()
    return result
