// The heat map: an overview of rates, then a table of features against gateways for each dialect pair.

const ANY_FAILURE = "any failure";
const SHADE_FLOORS = [0.95, 0.9, 0.8, 0.7, 0.55, 0];

function tableOf(kind, label, corner, headings, rows) {
  const head = element("tr", {}, [corner, ...headings].map((text) => element("th", { scope: "col" }, text)));
  const table = element("table", { class: kind, "aria-label": label }, element("thead", {}, head), element("tbody", {}, rows));
  table.querySelector("a[tabindex]")?.setAttribute("tabindex", "0");
  return table;
}

function rateTile(pair, gateway) {
  const here = routesOf(pair).filter((route) => route.gateway === gateway);
  const route = here.find((one) => one.label === gateway) ?? here[0];
  if (!route) return element("td");
  const { preserved, judged, silent } = rateOf(route);
  if (!judged) return element("td", { class: "unmeasured" }, route.measured ? "–" : "not measured");
  const shade = SHADE_FLOORS.findIndex((floor) => (route.refusal ? 0 : preserved / judged) >= floor);
  const href = `#${new URLSearchParams({ route: pair })}`;
  const link = element("a", { href, tabindex: "-1", title: route.refusal || `${silent} silent losses` }, `${route.refusal ? "not working: " : ""}${preserved}/${judged}`);
  return element("td", { class: `shade-${shade}` }, link);
}

function drawRates() {
  const measured = routes.filter((route) => route.measured);
  const columns = distinct(measured.map((route) => route.gateway)).sort();
  const rows = distinct(measured.map((route) => route.pair)).map((pair) =>
    element("tr", {}, element("th", { scope: "row" }, pair), columns.map((gateway) => rateTile(pair, gateway))),
  );
  byId("rates").replaceChildren(tableOf("grid rates", "Preservation rates", "client → forwarded", columns, rows));
}

function filtersOf(now) {
  const [gateway, route, family, outcome] = ["gateway", "route", "family", "outcome"].map((name) => now.get(name));
  const search = (now.get("search") ?? "").toLowerCase();
  const asksForAbsent = gateway || (outcome && outcome !== ANY_FAILURE && toneOf(outcome) === "unmeasured");
  return {
    pair: (pair) => !route || pair === route,
    route: (one) => (!gateway || one.gateway === gateway) && (one.measured || asksForAbsent),
    feature: (one) => (!family || one.family === family) && one.name.toLowerCase().includes(search),
    cell: (cell) => cell && (!outcome || (outcome === ANY_FAILURE ? failed(cell) : cell.outcome === outcome)),
  };
}

function cellTile(cell, wanted) {
  if (!wanted) return element("td", {}, cell && element("span", { class: "quiet", title: cell.outcome }, "·"));
  const attributes = { tabindex: "-1" };
  if (!failed(cell)) attributes["aria-label"] = cell.outcome;
  return element("td", { class: toneOf(cell.outcome) }, cellLink(cell, cellText(cell), attributes));
}

function columnHeading(route) {
  const { preserved, judged, silent } = rateOf(route);
  const rate = judged ? `${preserved}/${judged} · ${silent} silent` : "no rate";
  return element("span", {}, route.label, element("small", { title: route.refusal || `defects: ${route.defects}` }, route.refusal && "not working: ", rate));
}

function featureRows(shown, columns, filters) {
  return shown.flatMap((feature, index) => {
    const tiles = columns.map((route) => route.cells.get(feature)).map((cell) => cellTile(cell, filters.cell(cell)));
    const row = element("tr", {}, element("th", { scope: "row" }, feature.name), tiles);
    if (shown[index - 1]?.family === feature.family) return [row];
    return [element("tr", { class: "family" }, element("th", { colspan: columns.length + 1 }, feature.family)), row];
  });
}

function pairSection(pair, filters) {
  const columns = routesOf(pair).filter(filters.route);
  const matches = (feature) => columns.filter((route) => filters.cell(route.cells.get(feature))).length;
  const shown = features.filter((feature) => filters.feature(feature) && matches(feature));
  const absent = routesOf(pair).filter((route) => !route.measured && !columns.includes(route));
  const build = () =>
    element(
      "section",
      { class: "pair" },
      element("h2", {}, pair),
      absent.length && element("p", { class: "quiet" }, `Not measured: ${absent.map((one) => one.label).join(", ")}.`),
      element("div", { class: "scroll" }, tableOf("grid", pair, "feature", columns.map(columnHeading), featureRows(shown, columns, filters))),
    );
  return { build, cells: shown.reduce((sum, feature) => sum + matches(feature), 0) };
}

let pendingSection;

// One table a turn of the event loop, so that the filters answer at once however large the run is.
function appendSections([first, ...rest]) {
  byId("grids").setAttribute("aria-busy", String(Boolean(first)));
  if (!first) return;
  byId("grids").append(first.build());
  pendingSection = setTimeout(() => appendSections(rest));
}

function drawGrids(now) {
  const filters = filtersOf(now);
  const sections = pairs.filter(filters.pair).map((pair) => pairSection(pair, filters)).filter((one) => one.cells);
  const cells = sections.reduce((sum, section) => sum + section.cells, 0);
  byId("status").textContent = cells ? `${cells.toLocaleString("en")} cell${cells > 1 ? "s" : ""}` : "No cell matches.";
  byId("overview").hidden = ["gateway", "route", "family", "outcome", "search"].some((name) => now.get(name));
  clearTimeout(pendingSection);
  byId("grids").replaceChildren();
  appendSections(sections);
}

// Each table is one tab stop; the arrow keys move within it.
function moveInGrid(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const from = event.target.closest?.(".grid td");
  if (!step || !from || event.altKey || event.metaKey) return;
  event.preventDefault();
  const rows = from.closest("table").rows;
  let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
  while (rows[(row += step[0])] && (column += step[1]) > 0 && column < rows[0].cells.length) {
    const link = rows[row].cells[column]?.querySelector("a");
    if (!link) continue;
    from.closest("table").querySelector("[tabindex='0']").tabIndex = -1;
    link.tabIndex = 0;
    link.focus();
    return;
  }
}
