// One uPlot that follows its box. A log axis is a linear one of log10 values, which no data upset.

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const FONT = "12px Inter, system-ui, sans-serif";

const toAxis = (axis, value) =>
  !known(value) ? null : !axis.log ? value : value > 0 ? Math.log10(value) : null;
const fromAxis = (axis, at) => (axis.log ? 10 ** at : at);

function logTicks(low, high) {
  const span = high - low, ticks = [];
  const steps = span > 2.6 ? [1] : span > 0.9 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const stride = Math.ceil(span / 6);
  for (let decade = stride * Math.floor(low / stride); decade <= high; decade += stride) {
    ticks.push(...steps.map((step) => decade + Math.log10(step)));
  }
  const inside = ticks.filter((tick) => tick >= low && tick <= high);
  return inside.length > 1 ? inside : [low, high];
}

/** All plain, or all as powers of ten. */
function tickLabels(values) {
  const plain = values.every((value) => !value || (Math.abs(value) > 9e-4 && Math.abs(value) < 2e4));
  return values.map((value) => (plain || !value ? String(+value.toPrecision(5)).replace("-", "−") : raise(value)));
}

function raise(value) {
  const [front, power] = value.toExponential(2).split("e");
  const raised = String(+power).replace(/./g, (c) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(c)]);
  return `${+front === 1 ? "" : `${+front}×`}10${raised}`;
}

/**
 * A figure is {x, y, layers, marks, note, seen}; x beyond the range `seen` is shaded.
 * An axis is {label, range, log, ticks}, and a mark is {x or y, text, colour, row}.
 * A layer is {x, y, colour} with any of `dots`, `dash`, `errors` and `lower` (a band up to y).
 */
class Plot {
  constructor(box) {
    this.box = box;
    this.caption = box.parentElement.querySelector("small");
    new ResizeObserver(() => this.chart?.setSize(this.size())).observe(box);
    box.addEventListener("dblclick", () => this.zoomTo(null));
  }

  draw(figure) {
    this.figure = figure;
    const look = figure && JSON.stringify([
      [figure.x, figure.y].map((axis) => [axis.label, axis.log]),
      figure.layers.map((layer) => [layer.colour, layer.dots, layer.dash, !layer.lower]),
    ]);
    if (look !== this.look) {
      this.chart?.destroy();
      this.chart = this.zoom = null;
      this.look = look;
    }
    if (!figure) return;
    const data = uPlot.join(figure.layers.map(({ x, y, lower }) => [
      x.map((value) => toAxis(figure.x, value)),
      ...(lower ? [y, lower] : [y]).map((ys) => ys.map((value) => toAxis(figure.y, value))),
    ]));
    if (this.chart) this.chart.setData(data);
    else this.chart = new uPlot(this.options(), data, this.box);
    this.readOut();
  }

  zoomTo(range) {
    this.zoom = range;
    this.chart?.setData(this.chart.data);
  }

  size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  options() {
    const series = [{}], bands = [];
    for (const layer of this.figure.layers) {
      const stroke = colour(layer.colour);
      const line = { stroke, width: 2, dash: layer.dash, points: { show: false } };
      if (layer.lower) {
        bands.push({ series: [series.length, series.length + 1], fill: `${stroke}48` });
        series.push({ ...line, width: 0 }, { ...line, width: 0 });
      } else if (layer.dots) {
        const points = { show: true, size: layer.dots, width: 0, fill: stroke };
        series.push({ stroke, paths: () => null, points });
      } else series.push(line);
    }
    const range = (name) => this.figure[name].range.map((end) => toAxis(this.figure[name], end));
    return {
      ...this.size(),
      series,
      pxAlign: false,
      bands,
      padding: [8, 16, this.figure.x.label ? 0 : 4, 0],
      legend: { show: false },
      scales: { x: { time: false, range: () => this.zoom ?? range("x") }, y: { range: () => range("y") } },
      axes: [this.axis("x", 26, 56), this.axis("y", 48, 26)],
      cursor: { points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => null } },
      hooks: {
        drawAxes: [(chart) => this.annotate(chart)],
        setCursor: [() => this.readOut()],
        setSelect: [(chart) => this.select(chart)],
      },
    };
  }

  axis(name, size, space) {
    const axis = this.figure[name], rule = { stroke: colour("rule"), width: 1 };
    return {
      stroke: colour("faint"), font: FONT, labelFont: FONT, label: axis.label, labelSize: 16,
      size: axis.label ? size : 0, space, grid: rule, ticks: { ...rule, size: 4 },
      splits: axis.log ? (_, __, low, high) => logTicks(low, high) : axis.ticks && (() => this.figure[name].ticks),
      values: (_, ticks) => (axis.label ? tickLabels(ticks.map((at) => fromAxis(axis, at))) : []),
    };
  }

  select(chart) {
    const { left, width } = chart.select;
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > 8) this.zoomTo([left, left + width].map((at) => chart.posToVal(at, "x")));
  }

  /** The place under the pointer, or else the figure's note. */
  readOut() {
    const { left, top } = this.chart?.cursor ?? {};
    const at = (name, pixel) => digits(fromAxis(this.figure[name], this.chart.posToVal(pixel, name)));
    if (left >= 0) say(this.caption, `${at("x", left)}, ${at("y", top)}`);
    else if (!this.box.parentElement.querySelector(".u-over:hover") || this.box.matches(":hover")) {
      say(this.caption, this.figure.note);
    }
  }

  /** Error bars, shade and marks, under the series. */
  annotate(chart) {
    const { ctx, bbox } = chart, { figure } = this, px = devicePixelRatio;
    const [right, bottom] = [bbox.left + bbox.width, bbox.top + bbox.height];
    const place = (name, value) => {
      const at = toAxis(figure[name], value);
      return known(at) ? chart.valToPos(at, name, true) : bottom;
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    ctx.lineWidth = px;
    for (const { x, y, errors, colour: name } of figure.layers.filter((layer) => layer.errors)) {
      ctx.strokeStyle = `${colour(name)}70`;
      ctx.beginPath();
      errors.forEach((error, i) => {
        if (!(y[i] > 0)) return;
        ctx.moveTo(place("x", x[i]), place("y", y[i] - error));
        ctx.lineTo(place("x", x[i]), place("y", y[i] + error));
      });
      ctx.stroke();
    }
    ctx.font = FONT.replace("12", 12 * px);
    ctx.textBaseline = "top";
    if (figure.seen) {
      const [low, high] = figure.seen.map((end) => place("x", end));
      for (const [from, to] of [[bbox.left, low], [high, right]].filter(([a, b]) => a < b)) {
        ctx.fillStyle = `${colour("faint")}22`;
        ctx.fillRect(from, bbox.top, to - from, bbox.height);
        ctx.fillStyle = colour("faint");
        ctx.textAlign = "center";
        if (to - from > 46 * px) ctx.fillText("unseen", (from + to) / 2, bbox.top + 20 * px);
      }
    }
    for (const mark of figure.marks ?? []) {
      const upright = known(mark.x);
      const x = upright ? place("x", mark.x) : bbox.left, y = upright ? bbox.top : place("y", mark.y);
      ctx.strokeStyle = ctx.fillStyle = colour(mark.colour);
      ctx.beginPath();
      ctx.moveTo(x, y);
      ctx.lineTo(upright ? x : right, upright ? bottom : y);
      ctx.stroke();
      const flip = x > right - 90 * px;
      ctx.textAlign = flip ? "right" : "left";
      ctx.fillText(mark.text ?? "", x + (flip ? -5 : 5) * px, y + (4 + 16 * (mark.row ?? 0)) * px);
    }
    ctx.restore();
  }
}
