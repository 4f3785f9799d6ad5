// One cell: its finding, its payloads with the difference marked, its control and the command that repeats it.

const openedBlocks = new Map();

function blockOf(route) {
  if (!openedBlocks.has(route)) {
    const bytes = Uint8Array.from(atob(byId(`block-${route.index}`).textContent), (one) => one.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    openedBlocks.set(route, new Response(stream).json());
  }
  return openedBlocks.get(route);
}

function paneView(title, side, text, marks, remark) {
  const lines = (text || "(empty)").split("\n").map((line, index) =>
    marks.includes(index) ? element("mark", { class: side }, line) : element("span", {}, line),
  );
  const caption = element("figcaption", {}, title, remark && element("em", {}, remark));
  return element("figure", {}, caption, element("pre", { tabindex: "0", "aria-label": title }, lines));
}

function payloads(block, evidence, cause) {
  const panes = Object.hasOwn(block.panes, evidence) ? block.panes[evidence] : [];
  const lastTarget = panes.findLastIndex(([, side]) => side === "target");
  const views = panes.map(([title, side, text], index) => {
    const marks = cause?.marks[index] ?? [];
    const missing = cause?.outcome === "dropped" && index === lastTarget && !marks.length;
    const remark = missing && (cause.native ? `missing here: ${cause.native}` : "missing here");
    return paneView(title, side, block.texts[text], marks, remark);
  });
  // Panes that are only context go last, so that what is compared stands side by side.
  const compared = views.filter((_, index) => panes[index][1]);
  return element("div", { class: "panes" }, compared, views.filter((view) => !compared.includes(view)));
}

function facts(entries) {
  const rows = entries.filter(([, value]) => value).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", {}, ...rows);
}

function causeView(block, cause, index) {
  const sentence = Object.hasOwn(run.rules, cause.rule) && ` – ${run.rules[cause.rule]}`;
  const trigger = (cause.trigger.join(" + ") || "any request") + (cause.combination ? " (only together)" : "");
  const badge = element("span", { class: `chip ${toneOf(cause.outcome)}` }, `${cause.outcome} ${cause.count}`);
  return element(
    "details",
    index ? {} : { open: "" },
    element("summary", {}, badge, cause.message),
    facts([
      ["Rule", [element("code", {}, cause.rule), sentence]],
      ["Trigger", trigger],
      ["Defect", cause.defect],
      ["Was", cause.was && element("code", {}, cause.was)],
      ["Became", cause.now && element("code", {}, cause.now)],
    ]),
    cause.log && paneView("The gateway's own output", "", cause.log, []),
    payloads(block, cause.evidence, cause),
  );
}

function commandView(command) {
  const copy = element("button", { type: "button" }, "Copy");
  const text = element("code", { id: "command" }, command);
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    copy.textContent = await navigator.clipboard?.writeText(command).then(() => "Copied", () => "") || "Selected";
  });
  return [text, " ", copy];
}

function controlView(cell, detail) {
  const control = findCell(detail.control, cell.feature.id);
  if (control) return cellLink(control, `preserved by ${control.route.label}, ${control.route.pair}`);
  return failed(cell) && "none; no route of this run preserved the feature";
}

function showFirstMarks() {
  for (const pre of byId("detail-body").querySelectorAll("pre")) {
    const mark = pre.querySelector("mark");
    if (mark) pre.scrollTop = mark.offsetTop - pre.clientHeight / 3;
  }
}

async function drawDetail(now) {
  const dialog = byId("detail");
  const cell = findCell(now.get("at"), now.get("cell"));
  if (!cell) return dialog.close();
  const block = await blockOf(cell.route);
  if (String(state()) !== String(now)) return;
  const detail = block.cells[cell.place];
  const { route, feature } = cell;
  byId("detail-title").replaceChildren(
    element("code", {}, feature.name),
    ` is ${cell.outcome}`,
    element("small", {}, `${route.label} ${route.version} · ${route.pair} · ${feature.family} · ${route.model}`),
  );
  byId("detail-body").replaceChildren(
    facts([
      ["Not working", route.refusal],
      ["Reason", detail.reason],
      ["Echo", cell.echo && "another cell is charged with this defect, so this one is outside the rate"],
      ...detail.mended.map((sentence) => ["Mended by", sentence]),
      ["Disclosed", cell.disclosed && "the gateway warned the caller"],
      ...detail.notes.map((note) => ["SDK", note]),
      ["Noise", route.noise],
      ["Control", controlView(cell, detail)],
      ["Repeat", commandView(detail.command)],
    ]),
    ...(detail.causes.length ? detail.causes.map((cause, index) => causeView(block, cause, index)) : [payloads(block, detail.evidence)]),
  );
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) byId("close").focus();
  showFirstMarks();
}
