// Puts one run on the page: for the live page and the report alike.

const plots = [...document.querySelectorAll(".plot")].map((box) => new Plot(box));

const reasonOf = (said) => (said.valid ? said.reason.replaceAll("_", " ") : "contradicted");

/** Only a precise stop that still holds is green. */
function stateOf(said) {
  if (!said.valid || !["precise", "collecting"].includes(said.reason)) return "concern";
  return said.decision === "stop" ? "stop" : said.state === "open" ? "continue" : "ended";
}

/** An ended run never says "stop", which would be taken for the sample that is in the beam now. */
function verdictOf(said) {
  if (said.state === "open") return [said.decision, reasonOf(said)];
  return ["ended", said.reason === "collecting" ? "with no stop" : reasonOf(said)];
}

function showVerdict(state, word, reason, message) {
  document.documentElement.dataset.state = state;
  say(byId("decision"), word);
  say(byId("reason"), reason);
  say(byId("message"), message);
  document.title = [word, byId("run").textContent, "sasstream"].filter(Boolean).join(" · ");
}

function showDecision(said, state = stateOf(said)) {
  const { stopped_at: stop, eta_events: needed } = said;
  const counting = said.state === "open" && !stop;
  say(byId("run"), said.run);
  showVerdict(state, ...verdictOf(said), said.message);
  say(byId("outlook"), outlook(said, counting));
  say(byId("counted"), `${count(said.events)} events in ${duration(said.seconds)} of beam`);
  const done = stop ? 1 : counting && needed ? said.events / (said.events + needed) : 0;
  byId("bar").style.width = `${100 * done}%`;
  fill(byId("figures"), tiles(said).map(([name, value, detail]) =>
    element("div", element("dt", name), element("dd", value, element("small", detail || "\u00a0")))));
}

function outlook({ stopped_at: stop, eta_seconds: seconds, eta_events: events }, counting) {
  const about = (value) => +value.toPrecision(2);
  if (stop) return `Stop at ${stop.seconds ? duration(stop.seconds) : `${count(stop.events)} events`}`;
  if (!counting) return "";
  const unit = seconds < 100 ? 1 : seconds < 6000 ? 60 : 3600;
  if (seconds) return `About ${duration(unit * about(seconds / unit))} to go`;
  return events ? `About ${count(about(events))} events to go` : "No forecast";
}

const bounds = ({ lower, upper }, n) => `95%: ${digits(lower, n)} to ${digits(upper, n)}`;

function tiles(said) {
  const interval = (name, figure, unit, n) =>
    figure ? [name, digits(figure.value, n) + unit, bounds(figure, n)] : [name, UNKNOWN];
  return [
    ["Band width", digits(said.width), said.threshold && `target ${said.threshold}`],
    interval("Median radius", said.summary?.median_radius_nm, " nm", 4),
    interval("Mean radius", said.summary?.mean_radius_nm, " nm", 4),
    interval("Spread", said.summary?.spread, "", 3),
  ];
}

/** With null, the plots and details are cleared. */
function showView(view) {
  const result = view?.result;
  const figures = view ? [distributionFigure(result), ...curveFigures(result), widthFigure(view)] : [];
  if (!view) plots.forEach((plot) => say(plot.caption, ""));
  plots.forEach((plot, number) => plot.draw(figures[number] ?? null));
  showPairs("facts", view ? facts(view) : []);
  showPairs("metadata", Object.entries(result?.metadata ?? {}));
  showPairs("settings", flatten(result?.settings ?? {}).filter(([, value]) => known(value)));
}

function facts({ result, started }) {
  const { stopped_at: stop, before_drift: before, curves, crowding, power_law: upturn } = result;
  const stated = (figure, unit = "") => figure && `${digits(figure.value, 4)}${unit} (${bounds(figure, 4)})`;
  const notable = (share) => share >= 0.001 && percent(share);
  return [
    ["Volume fraction", stated(result.volume_fraction)],
    ["Hard-sphere fraction", stated(crowding?.volume_fraction)],
    ["Hard-sphere radius", stated(crowding?.radius_nm, " nm")],
    ["Last good batch", before && count(before.batches)],
    ["Median before drift", stated(before?.summary?.median_radius_nm, " nm")],
    ["Radii seen", result.visible_nm && `${result.visible_nm.map((r) => digits(r)).join(" to ")} nm`],
    ["Share below the plot", notable(result.share_below)],
    ["Share above the plot", notable(result.share_above)],
    ["Upturn at low q", upturn && `exponent ${digits(upturn.exponent)}, ${percent(upturn.share)} of I`],
    ["Systematic error", notable(result.systematic_error)],
    ["Background scale", result.background_scales.map((scale) => digits(scale)).join(", ")],
    ["Set-ups", curves.length > 1 && curves.map((curve, n) => `${curve.name} (${setupColour(n)})`).join(", ")],
    ["Started", started && moment(started)],
    ["Run id", result.run_id],
    ["Batches", count(result.batches)],
    ["Missing batches", result.missing_batches && count(result.missing_batches)],
    ["Events outside", result.outside && count(result.outside)],
    ["Segment", result.segment && String(result.segment + 1)],
    ["Events at the stop", stop && count(stop.events)],
    ["Width at the stop", stop?.width && digits(stop.width)],
    ["Median at the stop", stated(stop?.summary?.median_radius_nm, " nm")],
  ].filter(([, value]) => value);
}

function flatten(table, prefix = "") {
  return Object.entries(table).flatMap(([key, value]) =>
    value?.constructor === Object ? flatten(value, `${prefix}${key}.`) : [[prefix + key, value]]);
}

function showPairs(id, pairs) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  fill(byId(id), pairs.map(([name, value]) => element("div", element("dt", name), element("dd", text(value)))));
}
