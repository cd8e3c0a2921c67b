// Time runs across. Each node is a lane as tall as its cores, and a job covers its share of them.
import type { JobSummary, NodeSummary } from "../../generated/messages";
import { type Cluster, hasEnded, KEPT_ENDED, matches, sizeOf, sum } from "../data/cluster";
import { clock, count, duration, plural } from "../data/format";
import { jobLink, nodeLink, parameter } from "../data/route";
import { stack } from "../data/stack";
import { Card, choice, paged, rem, Search, useWidth } from "../parts/basics";
import { jobColour } from "../parts/colours";

// Seconds shown, and between marks. Two thirds of the span lie in the past.
const SPANS = {
  "30 min": [1800, 300],
  "5 min": [300, 60],
  "3 h": [10800, 1800],
  "1 day": [86400, 10800],
} as const;
const SPAN_NAMES = ["30 min", "5 min", "3 h", "1 day"] as const;
const PLANNED = 6;

// Lengths are in rem.
const MARGIN = 8.5;
const AXIS = 1.8;
const ROW = 1.35;
const LETTER = 0.44;

type Scale = (time: number) => number;
type Lanes = Map<string, { top: number; perCore: number; height: number; freeAt: number[] }>;

function layLanes(nodes: NodeSummary[], top: number) {
  const coresOf = (node: NodeSummary) => sum(node.domains, (domain) => sizeOf(domain.cores));
  const perCore = Math.min(Math.max(34 / sum(nodes, coresOf), 0.03), 3);
  const lanes: Lanes = new Map();
  for (const node of nodes) {
    const height = Math.max(coresOf(node) * perCore, 1);
    lanes.set(node.name, {
      top,
      height,
      perCore: height / coresOf(node),
      freeAt: Array(coresOf(node)).fill(0),
    });
    top += height + 0.25;
  }
  return { lanes, bottom: top };
}

const shorten = (text: string, room: number) =>
  text.length * LETTER > room ? `${text.slice(0, room / LETTER - 1)}…` : text;

function describe(job: JobSummary): string {
  const time =
    job.state === "queued"
      ? job.reason
      : `${job.state}, ${duration(job.end_time - job.start_time)} on ${plural(job.ranks, "rank")}`;
  return `Job ${job.id} ${job.app}, of ${job.owner}: ${time}`;
}

/** A job's times at one size. The last has no end while the job runs. */
function stretchesOf(job: JobSummary) {
  const end_time = hasEnded(job) ? job.end_time : Number.POSITIVE_INFINITY;
  return [...job.stretches, { ranks: job.ranks, holdings: job.holdings, end_time }].map(
    (stretch, i) => ({
      ...stretch,
      job,
      start_time: job.stretches[i - 1]?.end_time ?? job.start_time,
    }),
  );
}

type Stretch = ReturnType<typeof stretchesOf>[number];

function bandsOf({ holdings, start_time, end_time }: Stretch, lanes: Lanes) {
  return holdings.flatMap(({ node, cores }) => {
    const lane = lanes.get(node);
    if (!lane) return [];
    return stack(lane.freeAt, sizeOf(cores), start_time, end_time).map(([first, length]) => ({
      y: lane.top + first * lane.perCore,
      height: length * lane.perCore,
    }));
  });
}

interface RunProps {
  stretch: Stretch;
  bands: ReturnType<typeof bandsOf>;
  x: Scale;
  now: number;
}

function Run({ stretch, bands, x, now }: RunProps) {
  const { job } = stretch;
  const tallest = bands.sort((a, b) => b.height - a.height)[0];
  if (!tallest) return null;
  const goesOn = !Number.isFinite(stretch.end_time);
  const [left, right] = [x(stretch.start_time), x(goesOn ? now : stretch.end_time)];
  const outline = (from: number, to: number) =>
    bands.map(({ y, height }) => `M${from} ${y}H${to}v${height}H${from}z`).join("");
  const label = [`${job.id} ${job.app}`, job.id].find(
    (text) => text.length * LETTER + 0.5 < right - left && tallest.height > 0.75,
  );
  return (
    <a href={jobLink(job.id)} class={`run ${job.state}`} style={{ color: jobColour(job.id) }}>
      <title>{describe({ ...job, ...stretch, end_time: goesOn ? now : stretch.end_time })}</title>
      <path d={outline(left, Math.max(right, left + 0.15))} />
      {goesOn && job.end_time > now && (
        <path class="expected" d={outline(right, x(job.end_time))} />
      )}
      <text x={left + 0.3} y={tallest.y + tallest.height / 2}>
        {label}
      </text>
    </a>
  );
}

function Plan({ job, y, x, now }: { job: JobSummary; y: number; x: Scale; now: number }) {
  const start = x(job.start_time || now);
  const end = Math.max(x(job.end_time), start + 0.3);
  return (
    <a href={jobLink(job.id)} class="plan" style={{ color: jobColour(job.id) }}>
      <title>{describe(job)}</title>
      <text x="0" y={y + ROW / 2}>
        {shorten(`${job.id} ${job.app}`, MARGIN - 0.3)}
      </text>
      <path class="wait" d={`M${x(job.submit_time)} ${y + ROW / 2}H${start}`} />
      {job.start_time > 0 && start < x(Number.POSITIVE_INFINITY) && (
        <rect x={start} y={y + 0.18} width={end - start} height={ROW - 0.36} rx="0.2" />
      )}
    </a>
  );
}

interface DrawingProps {
  cluster: Cluster;
  nodes: NodeSummary[];
  span: keyof typeof SPANS;
  width: number;
}

function Drawing({ cluster: { now, ...cluster }, nodes, span, width }: DrawingProps) {
  const [seconds, step] = SPANS[span];
  const from = now - (seconds * 2) / 3;
  const x: Scale = (time) =>
    MARGIN + Math.min(Math.max((time - from) / seconds, 0), 1) * (width - MARGIN);
  const planned = cluster.waiting.slice(0, PLANNED);
  const { lanes, bottom } = layLanes(nodes, AXIS + planned.length * ROW + 0.6);
  const runs = [...cluster.ended, ...cluster.running]
    .filter((job) => job.start_time > 0)
    .flatMap(stretchesOf)
    .sort((a, b) => a.start_time - b.start_time || Number(a.job.id) - Number(b.job.id))
    .map((stretch) => ({ stretch, bands: bandsOf(stretch, lanes) }))
    .filter(({ stretch, bands }) => bands.length > 0 && stretch.end_time > from);
  const marks = Array.from(
    { length: seconds / step },
    (_, i) => (Math.ceil(from / step) + i) * step,
  );
  return (
    <svg class="timeline" viewBox={`0 0 ${width} ${bottom}`} aria-label="Timeline of jobs">
      {[...lanes].map(([name, { top, height }]) => (
        <a key={name} href={nodeLink(name)} class="lane">
          <text x="0" y={top + height / 2}>
            {shorten(name, MARGIN - 0.3)}
          </text>
          <rect x={MARGIN} y={top} width={width - MARGIN} height={height} />
        </a>
      ))}
      {marks.map((time) => (
        <g key={time} class="mark">
          <path d={`M${x(time)} ${AXIS - 0.4}V${bottom}`} />
          <text x={Math.min(x(time), width - 1.2)} y="0.7">
            {Math.abs(x(time) - x(now)) > 2.5 && clock(time)}
          </text>
        </g>
      ))}
      {planned.map((job, i) => (
        <Plan key={job.id} y={AXIS + i * ROW} {...{ job, x, now }} />
      ))}
      {runs.map(({ stretch, bands }) => (
        <Run key={`${stretch.job.id} ${stretch.start_time}`} {...{ stretch, bands, x, now }} />
      ))}
      <g class="mark now">
        <path d={`M${x(now)} ${AXIS - 0.4}V${bottom}`} />
        <text x={x(now)} y="0.7">
          now
        </text>
      </g>
    </svg>
  );
}

export function Timeline({ cluster }: { cluster: Cluster }) {
  const [element, pixels] = useWidth();
  const [span, spans] = choice("span", SPAN_NAMES);
  const found = cluster.nodes.filter((node) => matches(parameter("search"), node.name, node.zone));
  const [nodes, pager] = paged(found, 32);
  return (
    <Card title="Timeline" tools={[<Search label="Node or zone" />, spans]}>
      <div class="padded">
        <div ref={element}>
          {pixels > 0 && <Drawing {...{ cluster, nodes, span }} width={pixels / rem()} />}
        </div>
      </div>
      <footer class="key">
        The next jobs in the queue are at the top, with their wait and their planned run. All that
        lies right of “now” is an estimate. Failed jobs are outlined in red.
        {cluster.ended.length === KEPT_ENDED &&
          ` Only the last ${count(KEPT_ENDED)} to end are drawn.`}
      </footer>
      {pager}
    </Card>
  );
}
