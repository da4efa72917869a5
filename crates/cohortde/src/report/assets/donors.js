// One gene in each sample of a cell type: the fitted distributions and the means.

function sampleName(sample) {
  const donor = run.donors?.names[run.donors.of[sample]];
  return donor === undefined ? run.samples[sample] : `${run.samples[sample]} (donor ${donor})`;
}

/** The first count of each bin. Bins double in width where samples differ too much for even ones. */
function binStarts(curves) {
  const reach = (sign) =>
    curves.map(
      ({ mean, dispersion }) => mean + sign * 2.5 * Math.sqrt(mean + dispersion * mean ** 2),
    );
  const [low, high] = [
    Math.max(0, quantile(reach(-1), 0.1)),
    Math.max(3, Math.ceil(quantile(reach(1), 0.9))),
  ];
  if (high <= 15) return range(high + 1);
  if (low < high / 16)
    return [0, ...range(Math.ceil(Math.log2(high)) + 1).map((power) => 2 ** power)];
  return [0, ...ticksOf(low, high, 14).filter((start) => start >= 1 && Number.isInteger(start))];
}

/** A negative binomial's share of cells in each bin; the last bin has no end. */
function binShares({ mean, dispersion }, starts) {
  const excess = dispersion * mean;
  let log = excess > 0 ? -Math.log1p(excess) / dispersion : -mean;
  const shares = starts.slice(1).map((end, bin) => {
    let share = 0;
    for (let count = starts[bin]; count < end; count++) {
      share += Math.exp(log);
      log += Math.log((mean + excess * count) / (1 + excess) / (count + 1));
    }
    return share;
  });
  return [...shares, Math.max(0, 1 - sum(shares))];
}

function distributions(contrast, levels, { depth, subject }) {
  const fitted = levels.filter(({ curve }) => curve);
  const lacking = levels.length - fitted.length;
  const why = `every cell has a count, and this method keeps nothing else that tells the spread (--method joint does)`;
  if (fitted.length === 0)
    return html("div", {}, notice(`No distributions can be drawn for this gene: ${why}.`));

  const starts = binStarts(fitted.map(({ curve }) => curve));
  const name = (start, bin) => {
    const last = starts[bin + 1] - 1;
    return bin + 1 === starts.length ? `${start}+` : last > start ? `${start}–${last}` : `${start}`;
  };
  const all = fitted.map(({ curve }) => binShares(curve, starts).map((share) => 100 * share));
  // Where nearly every cell is empty, that one bin would flatten all the others.
  const first =
    quantile(
      all.map(([empty]) => empty),
      0.1,
    ) > 70
      ? 1
      : 0;
  const [names, shares] = [starts.map(name).slice(first), all.map((own) => own.slice(first))];
  const { legend, styleOf } = byContrast(contrast);
  const plot = chart({
    width: 546,
    legend,
    x: { title: `Counts in one cell${first ? " (the other cells have none)" : ""}`, names },
    y: { title: "Share of cells (%)", values: shares.flat(), grounded: true },
  });
  const path = (values) => values.map((share, bin) => [plot.x(bin), plot.y(share)]);
  const opacity = clamp(3 / Math.sqrt(fitted.length), 0.1, 0.55);
  plot.add(
    fitted.map(({ sample }, at) =>
      line(
        path(shares[at]),
        styleOf(sample).colour,
        { opacity, "stroke-width": 1.2 },
        tooltip(sampleName(sample)),
      ),
    ),
  );

  // An average of only some of a group's samples would mislead.
  const hasAverages = contrast.groups.names.length > 1 && lacking === 0;
  for (const group of hasAverages ? range(contrast.groups.names.length) : []) {
    const own = range(fitted.length).filter(
      (at) => contrast.groups.of[fitted[at].sample] === group,
    );
    if (own.length === 0) continue;
    const average = path(names.map((_, bin) => sum(own.map((at) => shares[at][bin])) / own.length));
    const stroke = (colour, width) =>
      line(average, colour, { "stroke-width": width, "stroke-linejoin": "round" });
    plot.add(stroke("#fff", 5), stroke(styleOf(fitted[own[0]].sample).colour, 3));
  }
  const isTested = run.method === "ideas" && run.options.fit === "nb" && !run.options.cell_adjust;
  return figure(plot.root, {
    title: "Each sample's distribution",
    subject,
    caption: [
      `One line per sample${hasAverages ? ", and a thick one for each group's average" : ""}. `,
      html("strong", {}, "These are fitted curves, not histograms"),
      `: negative binomials for a typical cell (depth ${whole(depth)}), which cannot reveal subpopulations. `,
      run.method === "ideas" &&
        (isTested
          ? "For a tested gene, they are the fits that were compared. "
          : "The test compared other estimates; see the methods. "),
      lacking > 0 && `${counted(lacking, "sample")} cannot be drawn: ${why}.`,
    ],
  });
}

/** An offset between −0.5 and 0.5 that spreads neighbouring numbers evenly. */
const jitter = (number) => ((0.618034 * number + 0.5) % 1) - 0.5;

function means(contrast, levels, { subject }) {
  const { names, of, number } = contrast.groups;
  const variable = run.variables[number];
  const isPaired = contrast.pairing === "within_donors";
  const unitOf = (sample) => run.donors?.of[sample] ?? sample;
  const across = (sample) =>
    variable?.values[sample] ?? of[sample] + (isPaired ? 0.16 : 0.5) * jitter(unitOf(sample));
  const { legend, styleOf } = byContrast(contrast);
  const title = contrast.variables.map((at) => run.variables[at].name).join(", ");
  const plot = chart({
    width: 546,
    legendHeight: 17,
    legend: variable && names.length > 1 ? legend : [],
    x: variable
      ? { title: variable.name, values: levels.map(({ sample }) => across(sample)) }
      : { title, names },
    y: {
      title: hasCells ? "Mean normalised counts per cell" : "Normalised counts",
      values: levels.map(({ mean }) => mean),
      grounded: true,
    },
  });
  const place = ({ sample, mean }) => [plot.x(across(sample)), plot.y(mean)];

  const donors = new Map();
  for (const level of isPaired ? levels : [])
    donors.set(unitOf(level.sample), [...(donors.get(unitOf(level.sample)) ?? []), place(level)]);
  const opacity = clamp(4 / Math.sqrt(donors.size), 0.2, 1);
  plot.add(
    Array.from(donors.values(), (points) =>
      line(
        points.sort((a, b) => a[0] - b[0]),
        FAINT,
        { opacity, class: "pair" },
      ),
    ),
  );
  const [largest, radius] = [
    most(levels.map(({ cells }) => cells)),
    clamp(50 / Math.sqrt(levels.length), 3, 6.5),
  ];
  plot.add(
    levels.map((level) => {
      const { sample, mean, cells, detected } = level;
      const size = radius * (hasCells ? 0.4 + 0.6 * Math.sqrt(cells / largest) : 0.7);
      const text = `${sampleName(sample)}: ${digits(mean)}${hasCells ? `; detected in ${percent(detected)} of ${counted(cells, "cell")}` : ""}`;
      return marker(
        ...place(level),
        { ...styleOf(sample), size, opacity: 0.85, class: "sample" },
        text,
      );
    }),
  );
  for (const group of variable ? [] : range(names.length)) {
    const median = quantile(
      levels.filter(({ sample }) => of[sample] === group).map(({ mean }) => mean),
      0.5,
    );
    const ends = [-1, 1].map((side) => [
      plot.x(group + side * (isPaired ? 0.16 : 0.3)),
      plot.y(median),
    ]);
    if (!Number.isNaN(median)) plot.add(line(ends, INK, { "stroke-width": 1.5 }));
  }
  return figure(plot.root, {
    title: "Each sample's mean",
    subject,
    caption: [
      `One point per sample${hasCells ? ", larger with more cells" : ""}. `,
      isPaired && "Lines join the samples of one donor. ",
      !variable && "The bar is the group's median. ",
      run.variables.length > contrast.variables.length &&
        "Unlike the test, these values are not adjusted for covariates.",
    ],
  });
}

function samplePlots(contrast, table, gene) {
  const cellType = cellTypes[table.cellType];
  const levels = cellType.levels(gene)?.filter(({ sample }) => contrast.groups.of[sample] !== null);
  if (!levels) {
    return notice(
      "This file holds each sample's values for the top genes only. To add this gene, run again with ",
      html("code", {}, "--plot-genes"),
      ` and its name, ${run.genes[gene]}.`,
    );
  }
  const about = {
    depth: cellType.depth,
    subject: `${geneName(gene)} in ${table.name}, ${contrast.name}`,
  };
  return sideBySide(
    hasCells && distributions(contrast, levels, about),
    means(contrast, levels, about),
  );
}
