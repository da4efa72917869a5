// The methods paragraph, and the inputs and options of the run.

function showMethods() {
  const { text, references } = run.methods;
  const paragraph = html(
    "div",
    { id: "paragraph" },
    html("p", {}, text),
    shortList(references, Infinity),
  );
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(paragraph);
    const written =
      navigator.clipboard?.writeText([text, "", ...references].join("\n")) ?? Promise.reject();
    target.textContent = await written.then(
      () => "Copied",
      () => "Selected; copy with the keyboard",
    );
  };
  const shown = (value) => (value.column ? `${value.column}=${value.values}` : value);
  const option = ([name, value]) => [
    `--${name.replaceAll("_", "-")}`,
    value === true ? "" : [value].flat().map(shown).join(", "),
  ];
  const facts = [
    ["Input", run.inputs.join(", ")],
    ["cohortde", run.version],
    ...Object.entries(run.options).map(option),
  ];
  redraw(
    "methods",
    controls(html("h2", {}, "Methods"), button("Copy", copy)),
    paragraph,
    html("h3", {}, "This run"),
    html(
      "dl",
      {},
      facts.map(([name, value]) =>
        html("div", {}, html("dt", {}, name), html("dd", {}, value || "yes")),
      ),
    ),
  );
}
