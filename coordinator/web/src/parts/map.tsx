// Zones, their nodes, and a key to the colours.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { NodeSummary } from "../../generated/messages";
import { type Cluster, groupBy, heldCores, sum, TIGHT } from "../data/cluster";
import { count, percent, plural } from "../data/format";
import { Empty, rem, Swatch, useWidth } from "./basics";
import { jobColour, pressureColour } from "./colours";
import { type COLOURINGS, Tile, tileSize } from "./tile";

type Colouring = (typeof COLOURINGS)[number];

const HATCHED = "repeating-linear-gradient(135deg, var(--taken) 0 1px, transparent 1px 3px)";
const FLOW = { [`Over ${percent(TIGHT)} of peak bandwidth`]: pressureColour(1) };
const KEYS: Record<Colouring, Record<string, string>> = {
  job: {
    "A job": `conic-gradient(${jobColour("1")} 50%, ${jobColour("2")} 0)`,
    Free: "var(--free)",
    "Used by others": "var(--taken)",
    "Bar: bandwidth": pressureColour(0.8),
    ...FLOW,
  },
  load: {
    Idle: "var(--free)",
    "Busy with jobs": "var(--accent)",
    "Busy with others": "var(--warn)",
    "No recent sample": HATCHED,
  },
  bandwidth: {
    Low: pressureColour(0.1),
    High: pressureColour(0.8),
    ...FLOW,
    "Not measured": HATCHED,
  },
};

/** In rem: about what fills an area. Names and gaps take the larger part of it. */
const sideFor = (cores: number, area: number) =>
  Math.min(Math.max(Math.sqrt((0.31 * area) / cores), 0.36), cores > 16 ? 2 : 3.4);

interface MapProps {
  nodes: NodeSummary[];
  holders: Cluster["holders"];
  by: Colouring;
  chosen: string;
  /** The share of the window's height that the map should aim for. */
  height?: number;
}

const GAP = 1.2;

/** Breaks a zone into rows, as text is broken into lines. Lengths are in rem. */
function intoRows(nodes: NodeSummary[], side: number, width: number) {
  const rows: { nodes: NodeSummary[]; width: number; height: number }[] = [];
  for (const node of nodes) {
    const size = tileSize(node, side);
    const row = rows.at(-1);
    if (row && row.width + GAP + size.width <= width) {
      row.nodes.push(node);
      row.width += GAP + size.width;
      row.height = Math.max(row.height, size.height);
    } else {
      rows.push({ nodes: [node], ...size });
    }
  }
  return rows;
}

/** Has its height from the start, but its tiles only while it is on the screen. */
function Row({ height, children }: { height: number; children: () => ComponentChildren }) {
  const element = useRef<HTMLDivElement>(null);
  const [visible, setVisible] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((seen) => setVisible(!!seen.at(-1)?.isIntersecting));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="tiles" ref={element} style={{ height: `${height}rem`, gap: `${GAP}rem` }}>
      {visible && children()}
    </div>
  );
}

export function CoreMap({ nodes, holders, by, chosen, height = 0.3 }: MapProps) {
  const [element, width] = useWidth();
  const unit = rem();
  const side = sideFor(
    sum(nodes, (node) => node.cores),
    (width * height * innerHeight) / unit ** 2,
  );
  return (
    <>
      <div class="map scroll" ref={element}>
        {nodes.length === 0 && <Empty>No nodes.</Empty>}
        {width > 0 &&
          [...groupBy(nodes, (node) => node.zone)].map(([zone, members]) => (
            <div key={zone}>
              <h3>
                {zone && <bdi>{zone}</bdi>}
                <small>
                  {plural(members.length, "node")} · {count(sum(members, heldCores))} of{" "}
                  {plural(
                    sum(members, (node) => node.cores),
                    "core",
                  )}{" "}
                  held
                </small>
              </h3>
              {intoRows(members, side, width / unit).map((row, i) => (
                <Row key={i} height={row.height}>
                  {() =>
                    row.nodes.map((node) => (
                      <Tile
                        key={node.name}
                        holders={holders.get(node.name) ?? []}
                        {...{ node, by, chosen, side }}
                      />
                    ))
                  }
                </Row>
              ))}
            </div>
          ))}
      </div>
      <footer class="key">
        {Object.entries(KEYS[by]).map(([label, colour]) => (
          <span key={label}>
            <Swatch colour={colour} />
            {label}
          </span>
        ))}
        <svg width="0" height="0" aria-hidden="true">
          <pattern id="unknown" width=".25" height=".25" patternUnits="userSpaceOnUse">
            <path d="M-.25 .25l.5-.5M0 .25l.25-.25M0 .5l.5-.5" />
          </pattern>
        </svg>
      </footer>
    </>
  );
}
