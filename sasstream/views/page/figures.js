// The plots of a run. Each function returns a figure for `Plot`, or null with nothing to draw.

const setupColour = (number) => ["blue", "violet", "green", "red"][number % 4];
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

/** The next round number up, so that axes stand still between updates. */
function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find((step) => step * decade >= value * 0.999);
}
const roundDown = (value) => 1 / roundUp(1 / value);

function distributionFigure(result) {
  const { r_nm: r, density, lower, upper, summary, settings, before_drift: before } = result;
  if (!density) return null;
  const shares = density.map((value, i) => value * r[i]), floor = 0.003 * most(shares);
  const held = r.filter((_, i) => shares[i] > floor);
  if (!held.length) return null;
  const [first, last] = [held[0], held.at(-1)], log = last > 100 * first;
  const median = summary?.median_radius_nm.value, earlier = before?.density;
  const top = Math.max(Math.min(most(upper), 2 * most(density)), most(earlier ?? []));
  return {
    x: { label: "radius (nm)", log, range: [log ? r[0] : 0, Math.min(r.at(-1), roundUp(1.3 * last))] },
    y: {
      label: `share by ${settings.model.weighting} per nm`,
      range: [0, roundUp(1.05 * top)],
    },
    layers: [
      { x: r, y: upper, lower, colour: "blue" },
      { x: r, y: density, colour: "blue" },
      ...(earlier ? [{ x: before.r_nm, y: before.density, colour: "amber", dash: [6, 4] }] : []),
    ],
    seen: result.visible_nm,
    marks: known(median) ? [{ x: median, text: "median", colour: "faint" }] : [],
    note: earlier ? "dashed: before the drift" : "with its 95% band",
  };
}

/** The intensity and the residuals, over the same q. */
function curveFigures({ curves, chi2 }) {
  const q = curves.flatMap((curve) => curve.q_nm);
  const heights = curves.flatMap((curve) => curve.intensity).filter((value) => value > 0);
  if (!heights.length) return [null, null];
  const dots = (number, x, y) => ({ x, y, dots: 4, colour: setupColour(number) });
  const points = curves.map((c, n) => ({ ...dots(n, c.q_nm, c.intensity), errors: c.error }));
  const fitted = curves.filter((curve) => curve.fit);
  const residuals = fitted.map((c) =>
    dots(curves.indexOf(c), c.q_nm, c.fit.map((fit, i) => (c.error[i] ? (c.intensity[i] - fit) / c.error[i] : null))));
  const reach = roundUp(Math.max(3, most(residuals.flatMap((layer) => layer.y).map(Math.abs)) / 1.2));
  const x = { log: true, range: [least(q) / 1.04, most(q) * 1.04] }, label = "q (1/nm)";
  const note = known(chi2) ? `χ² per point ${digits(chi2)}` : "";
  return [
    {
      x: fitted.length ? x : { ...x, label },
      y: { label: "I(q)", log: true, range: [roundDown(least(heights) / 1.5), roundUp(1.5 * most(heights))] },
      layers: [...points, ...fitted.map((c) => ({ x: c.q_nm, y: c.fit, colour: "amber" }))],
      note,
    },
    fitted.length ? {
      x: { ...x, label },
      y: { label: "residual / σ", range: [-1.25 * reach, 1.25 * reach], ticks: [-reach, 0, reach] },
      layers: residuals,
      marks: [{ y: 0, colour: "amber" }],
      note,
    } : null,
  ];
}

function widthFigure({ history, result }) {
  const { width } = history, { threshold, stopped_at: stop, before_drift: before } = result;
  if (!width.length) return null;
  const timed = history.seconds.at(-1) > 0;
  const [unit, size] = !timed ? ["", 1] : result.seconds > 240 ? ["min", 60] : ["s", 1];
  const along = (figures) => (timed ? figures.seconds / size : figures.events);
  const x = timed ? history.seconds.map((seconds) => seconds / size) : history.events;
  const now = { x: [x.at(-1)], y: [width.at(-1)] };
  const aiming = result.state === "open" && !stop && threshold && now.y[0] > threshold;
  const ahead = aiming ? along({ seconds: result.eta_seconds, events: result.eta_events }) : 0;
  const forecast = ahead ? powerLaw(now.x[0], now.y[0], now.x[0] + ahead, threshold) : { x: [], y: [] };
  const levels = threshold ? [...width, threshold] : width;
  // A far forecast must not squeeze what was measured out of sight.
  const end = now.x[0] + Math.min(ahead || 0, 9 * now.x[0]);
  return {
    x: { label: timed ? `beam time (${unit})` : "events", range: [0, roundUp(1.04 * end)] },
    y: { label: "width", log: true, range: [roundDown(least(levels) / 1.25), roundUp(1.1 * most(levels))] },
    layers: [
      { x, y: width, colour: "blue" },
      { ...forecast, colour: "amber", dash: [6, 6] },
      { ...now, colour: "blue", dots: 9 },
    ],
    marks: [
      threshold && { y: threshold, text: `target ${threshold}`, colour: "green" },
      stop && { x: along(stop), text: "stop", colour: stop.reason === "precise" ? "green" : "amber" },
      before && { x: along(before), text: "drift", colour: "amber", row: 1 },
    ].filter(Boolean),
    note: forecast.x.length ? "dashed: the forecast" : "",
  };
}

function powerLaw(x0, y0, x1, y1) {
  const steps = Array.from({ length: 33 }, (_, i) => i / 32);
  return { x: steps.map((t) => x0 * (x1 / x0) ** t), y: steps.map((t) => y0 * (y1 / y0) ** t) };
}
