// The run, and the page's state. All state lives in the address, so every view and cell has a link.
// Text from a run only ever enters the page as text nodes and attribute values, through `element`.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const features = run.features.map(([family, name]) => ({ family, name, id: `${family}:${name}` }));
const routes = run.routes.map((route, index) => {
  const made = { ...route, index };
  made.cells = new Map(
    route.cells.map(([feature, outcome, reproduced, runs, disclosed, combined, silent, echo], place) => [
      features[feature],
      { route: made, feature: features[feature], outcome: run.outcomes[outcome], reproduced, runs, disclosed, combined, silent, echo, place },
    ]),
  );
  return made;
});
const distinct = (values) => [...new Set(values)];
const pairs = distinct(routes.map((route) => route.pair));
const gateways = distinct(routes.map((route) => route.gateway)).sort();
const routesOf = (pair) => routes.filter((route) => route.pair === pair);
const failed = (cell) => run.failures.includes(cell.outcome);

function findCell(routeKey, featureId) {
  const feature = features.find((one) => one.id === featureId);
  return routes.find((route) => route.key === routeKey)?.cells.get(feature);
}

function toneOf(outcome) {
  if (run.losses.includes(outcome)) return "loss";
  if (outcome === "rejected" || outcome === "crashed") return "loud";
  return ["preserved", "no-equivalent", "flaky"].includes(outcome) ? outcome : "unmeasured";
}

function cellText(cell) {
  if (failed(cell)) return `${cell.outcome} ${cell.reproduced}/${cell.runs}${cell.combined ? "+" : ""}${cell.disclosed ? "†" : ""}${cell.echo ? "↩" : ""}`;
  return { preserved: "✓", "no-equivalent": "○" }[cell.outcome] ?? cell.outcome;
}

function rateOf(route) {
  const rated = [...route.cells.values()].filter((cell) => run.rated.includes(cell.feature.family) && !cell.echo);
  const preserved = rated.filter((cell) => cell.outcome === "preserved").length;
  const silent = rated.filter((cell) => cell.silent).length;
  return { preserved, silent, judged: preserved + rated.filter(failed).length };
}

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const state = () => new URLSearchParams(location.hash.slice(1));

function addressWith(changes) {
  const next = state();
  for (const [name, value] of Object.entries(changes)) {
    next.delete(name);
    for (const one of [value].flat().filter(Boolean)) next.append(name, one);
  }
  return `#${next}`;
}

function cellLink(cell, text, attributes = {}) {
  const href = `#${new URLSearchParams({ at: cell.route.key, cell: cell.feature.id })}`;
  return element("a", { href, "data-cell": "", ...attributes }, text);
}
