import numpy as np
import pytest
from matplotlib.figure import Figure

import cohortde


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_volcano_has_every_tested_gene(expected, ax):
    row = expected.tally.sort_values("significant").iloc[-1]
    expected.volcano(row["cell_type"], labels=3, ax=ax)
    counts = [len(points.get_offsets()) for points in ax.collections]
    parts = [row["tested"] - row["significant"], row["down"], row["up"], row["dispersion"]]
    assert counts == [part for part in parts if part]
    assert len(ax.texts) == 3


def test_distributions_have_the_samples_means(adata, question, ax):
    gene = adata.var_names[adata.X.sum(axis=0).argmax()]
    adata.var["symbol"] = adata.var_names.str.replace(gene, r"$\bad$")
    result = cohortde.run(adata, gene_names="symbol", **question | dict(cell_type=None))
    result.distributions(r"$\bad$", ax=ax).figure.draw_without_rendering()
    drawn = {line.get_label(): line.get_ydata() @ line.get_xdata() for line in ax.lines}
    counted = adata.to_df()[gene].groupby(adata.obs["donor"], observed=True).mean()
    assert set(drawn) == set(counted.index)
    assert np.mean(list(drawn.values())) == pytest.approx(counted.mean(), rel=0.3)
    assert [text.get_text() for text in ax.get_legend().texts] == ["control", "case"]


def test_a_tested_number_has_a_colour_bar(adata, ax):
    cohortde.run(adata, sample="donor", test="age").distributions(adata.var_names[0], ax=ax)
    assert ax.figure.axes[1].get_ylabel() == "age"


def test_what_to_plot_must_be_clear(expected):
    with pytest.raises(cohortde.OptionsError, match="cell_type must be one of"):
        expected.volcano()
    with pytest.raises(cohortde.OptionsError, match="0 genes are called"):
        expected.distributions("absent", expected.tally["cell_type"][0])
