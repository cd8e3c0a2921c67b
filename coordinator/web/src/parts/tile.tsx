// One node as a picture: a block of cores for each NUMA node, above a bar of its bandwidth.
import { useRef, useState } from "preact/hooks";
import type { JobSummary, NodeSummary, NodeSummaryDomain } from "../../generated/messages";
import {
  groupBy,
  type Holder,
  heldCores,
  loadOf,
  membersOf,
  pressureOf,
  sizeOf,
  stateOf,
} from "../data/cluster";
import { percent } from "../data/format";
import { nodeLink, setParameter } from "../data/route";
import { Badge, Facts } from "./basics";
import { jobColour, pressureColour, shade } from "./colours";

export const COLOURINGS = ["job", "load", "bandwidth"] as const;
const UNKNOWN = "url(#unknown)";

// Lengths are in cores.
const GAP = 0.45;
const BAR = 0.26;

/** From this side on, in rem, a core has room for its job's ID. */
const LABELLED = 2;

interface Core {
  index: number;
  x: number;
  y: number;
  domain: NodeSummaryDomain;
  job?: JobSummary;
  free: boolean;
}

interface TileProps {
  node: NodeSummary;
  holders: Holder[];
  by: (typeof COLOURINGS)[number];
  /** The job whose cores stand out, or "". */
  chosen: string;
  /** The side of a core, in rem. */
  side: number;
}

function layOut(node: NodeSummary) {
  const most = Math.max(...node.domains.map((domain) => sizeOf(domain.cores)));
  const rows = most > 48 ? 8 : most >= 8 ? 4 : most > 2 ? 2 : 1;
  let x = 0;
  const blocks = node.domains.map((domain) => {
    const block = { domain, x, columns: Math.ceil(sizeOf(domain.cores) / rows) };
    x += block.columns + GAP;
    return block;
  });
  return { blocks, rows, width: Math.max(x - GAP, 0), height: rows + 2 * BAR };
}

type Layout = ReturnType<typeof layOut>;

function coresOf({ node, holders }: TileProps, { blocks, rows }: Layout): Core[] {
  const free = new Set(membersOf(node.free_cores));
  const jobs = new Map(
    holders.flatMap(({ job, cores }) => membersOf(cores).map((core) => [core, job] as const)),
  );
  return blocks.flatMap(({ domain, x }) =>
    membersOf(domain.cores).map((index, i) => ({
      index,
      x: x + Math.floor(i / rows),
      y: i % rows,
      domain,
      job: jobs.get(index),
      free: free.has(index),
    })),
  );
}

function fillOf({ node, by, chosen }: TileProps, core: Core): string {
  const own = loadOf(node.own_load, core.index);
  const others = loadOf(node.others_load, core.index) ?? 0;
  if (by === "bandwidth") {
    const pressure = pressureOf(core.domain);
    return pressure === null ? UNKNOWN : pressureColour(pressure);
  }
  if (by === "load") {
    if (own === null) return UNKNOWN;
    return others > own ? shade("var(--warn)", others) : shade("var(--accent)", own);
  }
  if (core.job) return jobColour(core.job.id, core.job.id === chosen);
  return core.free && others < 0.5 ? "var(--free)" : "var(--taken)";
}

function Tip({ node, core, at }: { node: NodeSummary; core: Core; at: MouseEvent }) {
  const { mems, bandwidth_gbs, peak_gbs } = core.domain;
  const own = loadOf(node.own_load, core.index);
  const others = loadOf(node.others_load, core.index) ?? 0;
  const flip = (beyondMiddle: boolean) => (beyondMiddle ? "calc(-100% - 1rem)" : "1rem");
  const translate = `${flip(at.clientX > innerWidth / 2)} ${flip(at.clientY > innerHeight / 2)}`;
  return (
    <div class="tip" role="tooltip" style={{ left: at.clientX, top: at.clientY, translate }}>
      <b>
        {node.name} · NUMA {mems} · core {core.index}
      </b>
      <Facts
        rows={{
          Job: core.job
            ? `${core.job.id} ${core.job.app}, of ${core.job.owner}`
            : core.free
              ? "none"
              : "reserved, or not yours to see",
          Load:
            own === null ? "no recent sample" : `${percent(own)} ours, ${percent(others)} others`,
          Bandwidth:
            bandwidth_gbs === null
              ? "not measured"
              : `${bandwidth_gbs}${peak_gbs ? ` of ${peak_gbs}` : ""} GB/s`,
        }}
      />
    </div>
  );
}

function Bar({ block, y }: { block: Layout["blocks"][number]; y: number }) {
  const pressure = pressureOf(block.domain);
  const length = block.columns - 0.3;
  const line = (share: number) => `M${block.x + 0.15} ${y}h${length * share}`;
  if (pressure === null) return <path class="bar unknown" d={line(1)} />;
  return (
    <>
      <path class="bar" d={line(1)} />
      <path class="bar" d={line(pressure)} style={{ stroke: pressureColour(pressure) }} />
    </>
  );
}

/** Cores that look alike are one path, which keeps a large cluster to few elements. */
function Picture(props: TileProps) {
  const { node, chosen, side } = props;
  const layout = layOut(node);
  const [pointer, setPointer] = useState<MouseEvent>();
  const picture = useRef<SVGSVGElement>(null);
  const cores = coresOf(props, layout);
  const coreAt = ({ clientX, clientY }: MouseEvent) => {
    const screen = picture.current?.getScreenCTM()?.inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(screen);
    return cores.find((core) => Math.floor(x - core.x) === 0 && Math.floor(y) === core.y);
  };
  const pointed = pointer && coreAt(pointer);
  const groups = groupBy(cores, (core) => `${core.job?.id === chosen}|${fillOf(props, core)}`);
  return (
    <>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: keys choose from the list of jobs */}
      <svg
        ref={picture}
        viewBox={`0 0 ${layout.width} ${layout.height}`}
        style={{ width: `${layout.width * side}rem` }}
        role="img"
        aria-label={`${node.name}: ${heldCores(node)} of ${node.cores} cores held`}
        onMouseMove={setPointer}
        onMouseLeave={() => setPointer(undefined)}
        onClick={(event) => {
          const id = coreAt(event)?.job?.id ?? "";
          setParameter("job", id === chosen ? "" : id);
        }}
      >
        {[...groups].map(([key, alike]) => {
          const [lit, fill] = key.split("|");
          return (
            <path
              key={key}
              class={`cores ${lit === "true" ? "lit" : chosen && "dim"}`}
              style={{ fill, stroke: fill }}
              d={alike.map(({ x, y }) => `M${x + 0.22} ${y + 0.22}h.56v.56h-.56z`).join("")}
            />
          );
        })}
        {side >= LABELLED &&
          props.by === "job" &&
          cores.map(({ index, x, y, job }) => (
            <text
              key={index}
              x={x + 0.5}
              y={y + 0.6}
              class={chosen && job?.id !== chosen ? "dim" : ""}
            >
              {job && job.id.length < 5 && job.id}
            </text>
          ))}
        {layout.blocks.map((block) => (
          <Bar key={block.x} block={block} y={layout.rows + BAR} />
        ))}
      </svg>
      {pointer && pointed && <Tip node={node} core={pointed} at={pointer} />}
    </>
  );
}

/** In rem, with room for the name and a badge. */
export function tileSize(node: NodeSummary, side: number) {
  const { width, height } = layOut(node);
  const label = node.name.length * 0.48 + (stateOf(node) === "online" ? 0 : 4.4);
  return { width: Math.max(width * side, label), height: height * side + 1.2 };
}

export function Tile(props: TileProps) {
  const state = stateOf(props.node);
  return (
    <div class={`tile ${state}`} style={{ width: `${tileSize(props.node, props.side).width}rem` }}>
      <a href={nodeLink(props.node.name)}>
        {props.node.name}
        {state !== "online" && <Badge state={state} />}
      </a>
      <Picture {...props} />
    </div>
  );
}
