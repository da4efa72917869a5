// Draws the page for one contrast at a time.

let shownContrast;

function showSection(id, isShown) {
  byId(id).hidden = !isShown;
  document.querySelector(`nav [href="#${id}"]`).hidden = !isShown;
}

function showContrast(contrast) {
  shownContrast = contrast;
  document.title = `${contrast.name} · cohortde`;
  const calls = contrast.tested.map(({ tally }) => tally.significant);
  const table = contrast.tested[calls.indexOf(most(calls))];
  showSummary(contrast);
  showSection("genes", table);
  showSection("gene", table);
  showSection("across", contrast.tested.length > 1);
  byId("finder").hidden = !table;
  if (table) {
    showCellType(contrast, table);
    showGene(contrast, table.genes[0], table);
  }
  if (contrast.tested.length > 1) showAcross(contrast);
  showQuality(contrast, table);
}

const firstTested = Math.max(
  0,
  contrasts.findIndex(({ tested }) => tested.length > 0),
);
const contrastNames = contrasts.map(({ name }) => name);
replace(
  byId("contrast"),
  menu("Comparison", contrastNames, firstTested, (at) => showContrast(contrasts[at])),
);
listenToSearch((gene) => openGene(shownContrast, gene));
showContrast(contrasts[firstTested]);
showMethods();
