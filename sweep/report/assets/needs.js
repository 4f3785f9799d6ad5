// "What does my agent need?": the gateways of one dialect pair, ranked on the features that are ticked.

const measuredPairs = pairs.filter((pair) => routesOf(pair).some((route) => route.measured));
const neededPair = (now) => (measuredPairs.includes(now.get("route")) ? now.get("route") : measuredPairs[0]);
const featuresOf = (pair) => features.filter((feature) => routesOf(pair).some((route) => route.cells.has(feature)));

function drawTicks(pair) {
  const offered = featuresOf(pair);
  const tick = (feature) => element("label", {}, element("input", { type: "checkbox", value: feature.id }), feature.name);
  const group = (family) =>
    element("fieldset", {}, element("legend", {}, family), offered.filter((one) => one.family === family).map(tick));
  byId("ticks").replaceChildren(...distinct(offered.map((feature) => feature.family)).map(group));
  byId("ticks").dataset.pair = pair;
}

function standing(route, needed) {
  const cells = needed.map((feature) => route.cells.get(feature)).filter(Boolean);
  const lacking = cells.filter((cell) => cell.outcome !== "preserved");
  const silent = lacking.filter((cell) => cell.silent).length;
  return { route, lacking, silent, kept: cells.length - lacking.length, unplanned: needed.length - cells.length };
}

function rankingRow(entry, all, needed) {
  const rank = 1 + all.findIndex((other) => other.kept === entry.kept && other.silent === entry.silent);
  const chips = entry.lacking.map((cell) =>
    cellLink(cell, `${cell.feature.name}: ${cell.outcome}${cell.combined ? " in a combination" : ""}`, { class: `chip ${toneOf(cell.outcome)}` }),
  );
  const rest = entry.unplanned ? `${entry.unplanned} not swept` : !chips.length && "nothing";
  return element(
    "tr",
    {},
    element("td", {}, String(rank)),
    element("th", { scope: "row" }, entry.route.label, element("small", {}, entry.route.version)),
    element("td", { class: "kept" }, element("meter", { max: needed.length, value: entry.kept }), ` ${entry.kept}/${needed.length}`),
    element("td", {}, chips, rest),
  );
}

function drawNeeds(now) {
  const pair = neededPair(now);
  const ticked = now.getAll("need");
  byId("needs-route").value = pair;
  if (byId("ticks").dataset.pair !== pair) drawTicks(pair);
  for (const box of byId("ticks").querySelectorAll("input")) box.checked = ticked.includes(box.value);
  const needed = featuresOf(pair).filter((feature) => ticked.includes(feature.id));
  if (!needed.length) {
    byId("ranking").replaceChildren(element("p", { class: "quiet" }, "Tick the features that your agent depends on."));
    return;
  }
  const entries = routesOf(pair).filter((route) => route.measured).map((route) => standing(route, needed));
  entries.sort((a, b) => b.kept - a.kept || a.silent - b.silent);
  const absent = routesOf(pair).filter((route) => !route.measured).map((route) => route.label);
  const rows = entries.map((entry) => rankingRow(entry, entries, needed));
  byId("ranking").replaceChildren(
    tableOf("plain", "Gateways, best first", "Rank", ["Gateway", "Preserved", "What you would not get"], rows),
    element("p", { class: "quiet" }, "Ties go to fewer silent losses. ", absent.length && `Not measured, so not ranked: ${absent.join(", ")}.`),
  );
}
