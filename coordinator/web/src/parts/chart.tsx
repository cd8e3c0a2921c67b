// Line charts, drawn by uPlot in the theme's colours.
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { clock, figure, moment } from "../data/format";
import { Empty, rem, useWidth } from "./basics";

export interface Series {
  label: string;
  values: (number | null)[];
  /** The name of a variable of the theme. */
  colour: string;
  look?: "area" | "dashed" | "dots";
}

interface ChartProps {
  x: number[];
  series: Series[];
  /** What the x axis counts, on a scale of doublings. Without it, the axis is time. */
  xLabel?: string;
  format?: (value: number) => string;
  /** Where the y axis may have its marks, if not at multiples of ten. */
  steps?: number[];
  /** The index of the values that the legend shows until the pointer comes. Default: the last. */
  rest?: number;
  /** Shown in place of a chart with no values. */
  absent?: string;
}

const themed = (name: string) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function styleOf({ label, colour, look }: Series, props: ChartProps): uPlot.Series {
  const { format = figure, rest = -1 } = props;
  const stroke = themed(colour);
  return {
    label,
    stroke,
    width: rem() / 9,
    fill: look === "area" ? `${stroke}22` : undefined,
    dash: look === "dashed" ? [5, 5] : undefined,
    paths: look === "dots" ? () => null : undefined,
    points: { show: look === "dots", size: rem() * 0.6, fill: stroke },
    value: (plot, value, series, index) => {
      const shown = index === null ? plot.data[series]?.at(rest) : value;
      return shown == null ? "–" : format(shown);
    },
  };
}

function optionsOf(props: ChartProps, width: number) {
  const { series, xLabel, format = figure, steps, rest = -1 } = props;
  const axis = (): uPlot.Axis => ({
    stroke: themed("muted"),
    font: `${rem() * 0.8}px ${themed("font")}`,
    grid: { stroke: themed("line"), width: 1 },
    ticks: { show: false },
  });
  const across: uPlot.Axis = xLabel
    ? { values: (_, marks) => marks.map((mark) => mark ?? "") }
    : { values: (_, marks) => marks.map(clock), incrs: [60, 120, 300, 900, 3600, 10800, 21600] };
  const name = (value: number) => (xLabel ? figure(value) : moment(value, Date.now() / 1000));
  return {
    width,
    height: rem() * 12.5,
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: xLabel ? { time: false, distr: 3, log: 2 } : {},
      y: { range: (_, __, most) => [0, most * 1.08 || 1] },
    },
    axes: [
      { ...axis(), ...across, size: rem() * 2, space: rem() * 4 },
      { ...axis(), size: rem() * 4.6, incrs: steps, values: (_, marks) => marks.map(format) },
    ],
    series: [
      {
        label: xLabel ?? "At",
        value: (plot, value, _, index) =>
          name(index === null ? (plot.data[0].at(rest) ?? 0) : value),
      },
      ...series.map((one) => styleOf(one, props)),
    ],
  } satisfies uPlot.Options;
}

function Plot(props: ChartProps) {
  const [element, width] = useWidth();
  const plot = useRef<uPlot>();
  const data: uPlot.AlignedData = [props.x, ...props.series.map(({ values }) => values)];
  useEffect(() => {
    if (!element.current || width === 0) return;
    plot.current = new uPlot(optionsOf(props, width), data, element.current);
    return () => plot.current?.destroy();
  }, [width, props.rest, document.documentElement.dataset.theme]);
  useEffect(() => plot.current?.setData(data), [JSON.stringify(data)]);
  return <div class="chart" ref={element} />;
}

export function Chart(props: ChartProps) {
  const series = props.series.filter(({ values }) => values.some((value) => value !== null));
  if (series.length === 0) return <Empty>{props.absent ?? "Nothing measured yet."}</Empty>;
  return <Plot {...props} series={series} key={series.map(({ label }) => label).join()} />;
}

export const BYTE_STEPS = Array.from({ length: 40 }, (_, power) => 2 ** (power + 20));
export const SECOND_STEPS = [
  0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200,
].concat(21600, 86400, 604800);
