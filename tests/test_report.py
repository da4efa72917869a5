"""Opens report.html from disk in headless Chromium, and holds what it shows to results.tsv."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest

from support import PROGRAM

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None:
    pytest.skip("there is no Chromium on PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "</script><b>"
GENE = '<img src="x">&amp;<!--'
GROUPS = ["--sample", "sample", "--test", "group", "--reference", "well"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """12 donors at two visits. In ill donors 20 genes rise, 20 fall and 20 spread out."""
    random = np.random.default_rng(1)
    obs = pd.DataFrame(
        {
            "donor": f"d{donor}",
            "visit": visit,
            "sample": f"d{donor} {visit}",
            "group": ["well", "ill"][donor % 2],
            "site": "abc"[donor % 3],
            "age": 30 + 7 * donor % 11,
            "type": name,
        }
        for donor in range(12)
        for visit in ["before", "after"]
        for name in [MARKUP, "B", "T", "well only"][: 4 - donor % 2]
        for _ in range(random.integers(15, 40))
    )
    obs.index = obs.index.astype(str)
    ill = (obs["group"] == "ill").to_numpy()[:, None]
    kind = np.arange(400) // 20
    own = random.lognormal(0, 0.1, (24, 400))[pd.factorize(obs["sample"])[0]]
    means = random.lognormal(0.3, 0.8, 400) * own * random.lognormal(0, 0.3, (len(obs), 1))
    means *= np.where(ill & (kind == 0), 2.5, 1) * np.where(ill & (kind == 1), 0.4, 1)
    shape = np.where(ill & (kind == 2), 0.5, 3.0)
    counts = random.poisson(means * random.gamma(shape, 1 / shape)).astype("float32")
    symbols = [GENE, *(f"Sym{gene}" for gene in range(1, 400))]
    var = pd.DataFrame({"symbol": symbols}, index=[f"ID{gene:03}" for gene in range(400)])
    path = tmp_path_factory.mktemp("study") / "study.h5ad"
    anndata.AnnData(counts, obs=obs, var=var).write_h5ad(path)
    return path


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=FLAGS, chromium_sandbox=not is_root
        )


@pytest.fixture
def report(browser, study, tmp_path):
    """Runs the program and opens its report, in which nothing may fail or be fetched."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    address = (tmp_path / "report.html").as_uri()
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda to: to.url == address or problems.append(to.url))

    def run(*options, inputs=(study, "--cell-type", "type", "--gene-names", "symbol")):
        subprocess.run([PROGRAM, "run", *inputs, *options, "--out", tmp_path], check=True)
        page.goto(address)
        return page, pd.read_csv(tmp_path / "results.tsv", sep="\t")

    yield run
    text = page.locator("main").text_content()
    page.close()
    assert problems == []
    assert re.findall(r"NaN|undefined|\bnull\b(?! distribution)|\[object", text) == []


def find(page, name):
    page.get_by_label("Find a gene").fill(name)
    page.keyboard.press("Enter")


def check_numbers(place, row):
    cells = place.locator("[data-column]").all()
    assert len(cells) >= 2
    for cell in cells:
        shown = cell.inner_text().replace("−", "-").replace(",", "")
        value = row[cell.get_attribute("data-column")]
        if shown == "–":
            assert np.isnan(value)
        elif shown == "≈ 0":
            assert abs(value) < 0.001
        elif shown[0] in "<>":
            assert (value < float(shown[1:])) == (shown[0] == "<")
        else:
            assert float(shown) == pytest.approx(value, rel=5.1e-3, abs=0)


@pytest.mark.parametrize("method", ["joint", "ideas", "scdetect", "deseq2"])
def test_the_page_shows_the_numbers_of_the_table(report, method):
    page, results = report(*GROUPS, "--adjust", "age", "--method", method)
    called = results[results["significant"]]
    expect(page.locator(".lede")).to_contain_text(f"{called['gene'].nunique()} genes show")
    for name in [MARKUP, "B", "T"]:
        row = page.locator("#tallies tr", has=page.get_by_role("button", name=name, exact=True))
        expect(row.locator("strong")).to_have_text(str((called["cell_type"] == name).sum()))
    expect(page.locator("#tallies tr", has_text="well only")).to_contain_text("Not tested")

    rows = results[results["cell_type"] == "T"].set_index("symbol")
    for typed, symbol in [("sym5", "Sym5"), ("SYM25", "Sym25"), ("ID399", "Sym399")]:
        find(page, typed)
        expect(page.locator("#gene h2")).to_contain_text(symbol)
        expect(page.locator("#gene h2")).to_be_in_viewport()
        page.locator("#gene").get_by_label("Cell type", exact=True).select_option("T")
        if rows.loc[symbol, "status"] == "ok":
            check_numbers(page.locator("#gene"), rows.loc[symbol])
        else:
            expect(page.locator("#gene")).to_contain_text("Not tested in T: ")

    page.locator("#tallies").get_by_role("button", name="T", exact=True).click()
    page.get_by_label("Show", exact=True).select_option("Significant")
    expect(page.get_by_role("status")).to_contain_text(f"of {rows['significant'].sum()},")
    page.locator("#rows").get_by_role("button", name="log₂ fold change", exact=True).click()
    first = page.locator("#rows tbody tr").first
    highest = rows[rows["significant"]]["log2FoldChange"].idxmax()
    expect(first.locator("th")).to_have_text(highest)
    check_numbers(first, rows.loc[highest])


def test_names_stay_text_on_the_page_and_in_downloads(report):
    page, _ = report(*GROUPS, "--method", "deseq2")
    find(page, GENE)
    page.locator("#gene").get_by_label("Cell type", exact=True).select_option(MARKUP)
    expect(page.locator("#gene h2")).to_contain_text(GENE)
    expect(page.locator("#gene")).to_contain_text(f"Significant in {MARKUP}.")
    assert page.locator("b, img").count() == 0

    with page.expect_download() as saving:
        page.locator("#gene").get_by_role("button", name="Download SVG").last.click()
    assert re.fullmatch(r"\w[\w-]*\.svg", saving.value.suggested_filename)
    texts = ElementTree.parse(saving.value.path()).iter("{http://www.w3.org/2000/svg}text")
    assert MARKUP in [text.text for text in texts]


def test_a_named_gene_shows_each_samples_mean(report, study, tmp_path):
    page, results = report(*GROUPS, "--method", "deseq2", "--plot-genes", "Sym399")
    find(page, "Sym399")
    page.locator("#gene").get_by_label("Cell type", exact=True).select_option("B")
    tips = page.locator("#gene .sample title").all_text_contents()
    shown = pd.Series({tip.split(":")[0]: float(tip.split(": ")[1].split(";")[0]) for tip in tips})

    cells = anndata.read_h5ad(study)
    cells = cells[cells.obs["type"] == "B"]
    sums = cells.to_df().groupby(cells.obs["sample"].astype(str)).sum()
    logs = np.log(sums.loc[:, (sums > 0).all()])
    sizes = np.exp((logs - logs.mean()).median(axis=1))
    per_cell = np.median(cells.X.sum(axis=1)) * sizes.sum() / cells.X.sum()
    expected = sums["ID399"] / sizes * per_cell
    np.testing.assert_allclose(shown[expected.index], expected, rtol=5.1e-3)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["options"]["plot_genes"] == ["Sym399"]


def test_paired_samples_are_joined_and_nothing_found_is_said(report):
    page, results = report("--donor", "donor", "--test", "visit", "--fdr", "0.0001")
    assert not results["significant"].any()
    expect(page.locator(".lede")).to_contain_text("No gene shows")
    page.locator("#gene").get_by_label("Cell type", exact=True).select_option("T")
    expect(page.locator("#gene .pair")).to_have_count(12)
    expect(page.locator("#paragraph")).to_contain_text("within donors")


@pytest.mark.parametrize(
    "design",
    [
        ["--sample", "donor", "--test", "site"],
        ["--sample", "donor", "--test", "age", "--method", "scdetect"],
        ["--sample", "sample", "--donor", "donor", "--test", "group"],
        ["--sample", "sample", "--design", "~ group * age"],
        ["--sample", "donor", "--test", "group", "--keep", "type=B"],
    ],
    ids=["levels", "number", "repeated", "interaction", "one type"],
)
def test_every_contrast_of_a_design_is_drawn(report, design):
    page, results = report(*design)
    names = results["contrast"].unique()
    for name in names:
        if len(names) > 1:
            page.get_by_label("Comparison").select_option(name)
        expect(page.locator("h1")).to_have_text(name)
        row = page.locator("#rows tbody tr").first
        cell_type = page.locator("#genes h2").inner_text().removeprefix("Genes in ")
        own = results[(results["contrast"] == name) & (results["cell_type"] == cell_type)]
        check_numbers(row, own.set_index("symbol").loc[row.locator("th").inner_text()])
        assert page.locator("#gene .sample").count() >= 4


def test_a_summary_file_gives_the_same_plots_as_the_cells(report, study, tmp_path):
    page, _ = report(*GROUPS)
    from_cells = page.locator("#gene").inner_html()
    summary = tmp_path / "summary.h5ad"
    columns = ["--sample", "sample", "--cell-type", "type", "--gene-names", "symbol"]
    subprocess.run([PROGRAM, "summarize", study, *columns, "--out", summary], check=True)
    report(*GROUPS, inputs=[summary])
    assert page.locator("#gene").inner_html() == from_cells


def test_summed_counts_have_means_and_no_distributions(report, study, tmp_path):
    cells = anndata.read_h5ad(study)
    sums = cells.to_df().groupby(cells.obs["sample"].astype(str)).sum().astype(int)
    sums.T.to_csv(tmp_path / "sums.csv", index_label="gene")
    cells.obs[["sample", "group"]].drop_duplicates().to_csv(tmp_path / "samples.csv", index=False)
    inputs = [tmp_path / "sums.csv", "--samples", tmp_path / "samples.csv"]
    page, _ = report(*GROUPS, "--method", "deseq2", inputs=inputs)
    expect(page.locator("#summary")).to_contain_text("the summed counts of 24 samples")
    expect(page.locator("#gene .sample")).to_have_count(24)
    expect(page.locator("#gene")).not_to_contain_text("distribution")
