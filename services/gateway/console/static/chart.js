// Line and bar charts, drawn by uPlot in the theme's colours.

import { fill, h } from "./dom.js";
import { NONE } from "./format.js";

const COLOURS = ["--accent", "--second"];
const FONT = "11px Inter, system-ui, sans-serif";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/**
 * `labels` name the series, and `x` and `y` put their values into words. The rest is optional:
 * `bars`, `height`, `ticks` (the steps that the x axis may take) and `span` (its least width).
 * Returns the element, and `draw([xs, ...series])`.
 */
export function chart(signal, title, { labels, x, y, bars = false, height = 170, ticks, span = 0 }) {
  const place = h(".plot", { role: "img", "aria-label": title, style: `height: ${height}px` });
  const legend = h(".legend.faint");
  const axis = (format, options) => ({
    font: FONT,
    stroke: () => colour("--faint"),
    ticks: { show: false },
    values: (_, splits) => splits.map((value) => format(value)),
    ...options,
  });
  const describe = ({ data, cursor: { idx } }) => {
    const pointed = idx != null && data[0][idx] != null;
    const value = (n) => (data[n + 1][idx] == null ? NONE : y(data[n + 1][idx]));
    const key = (label, n) =>
      h("span", h("i", { style: `background: var(${COLOURS[n]})` }), label, pointed && ` ${value(n)}`);
    fill(legend, labels.map(key), pointed && h("span", x(data[0][idx])));
  };
  const xRange = (_, min, max) => {
    if (max == null) return [null, null];
    return bars ? [min - 0.6, max + 0.6] : [Math.min(min, max - span), max];
  };
  const plot = new uPlot({
    width: 300,
    height,
    padding: [10, bars ? 0 : 26, 6, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    hooks: { setCursor: [describe] },
    scales: {
      x: { time: false, range: xRange },
      y: { range: (_, __, max) => [0, 1.12 * (max || 1)] },
    },
    axes: [
      axis(x, { size: 26, grid: { show: false }, space: bars ? 46 : 96, incrs: ticks }),
      axis(y, { size: 52, grid: { stroke: () => colour("--line"), width: 1 }, space: 34, incrs: bars ? WHOLE : undefined }),
    ],
    series: [{}, ...labels.map((_, n) => look(COLOURS[n], bars, n === 0))],
  }, [[], ...labels.map(() => [])], place);
  const sizes = new ResizeObserver(() => plot.setSize({ width: place.clientWidth, height }));
  sizes.observe(place);
  addEventListener("repaint", () => plot.redraw(true, true), { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    plot.destroy();
  });
  describe(plot);
  return { element: h("div", legend, place), draw: (data) => plot.setData(data) };
}

const WHOLE = [1, 10, 100, 1000, 10000].flatMap((power) => [power, 2 * power, 5 * power]);

function look(name, bars, filled) {
  const stroke = () => colour(name);
  if (bars) return { fill: stroke, width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.72, 44], radius: 0.14 }) };
  // On a quiet forum a line may be a single point.
  const show = ({ data }, n) => data[n].filter((value) => value != null).length < 8;
  const points = { show, size: 6, fill: stroke };
  return { stroke, width: 2, spanGaps: true, points, fill: filled ? () => `${colour(name)}1a` : undefined };
}

/** A bar chart of counts, of which `x` names the nth. */
export function barChart(signal, title, label, counts, x) {
  const named = (n) => (n in counts ? x(n) : "");
  const { element, draw } = chart(signal, title, { labels: [label], x: named, y: String, bars: true, ticks: [1, 2, 3, 6] });
  draw([[...counts.keys()], counts]);
  return element;
}
