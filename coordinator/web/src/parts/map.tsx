// Zones, their nodes, and a key to the colours.
import type { NodeSummary } from "../../generated/messages";
import { type Cluster, groupBy, type Holder, heldCores, sum, TIGHT } from "../data/cluster";
import { count, percent, plural } from "../data/format";
import { Empty, Swatch } from "./basics";
import { jobColour, pressureColour } from "./colours";
import { type COLOURINGS, Tile } from "./tile";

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

/** Small machines get large cores. */
const sideFor = (cores: number) => Math.min(Math.max(26 / Math.sqrt(cores), 0.36), 1.9);

interface MapProps {
  nodes: NodeSummary[];
  holders: Cluster["holders"];
  by: Colouring;
  chosen: string;
  zoom?: number;
}

const NOBODY: Holder[] = [];

export function CoreMap({ nodes, holders, by, chosen, zoom = 1 }: MapProps) {
  if (nodes.length === 0) return <Empty>No nodes.</Empty>;
  const side = sideFor(sum(nodes, (node) => node.cores) / zoom ** 2);
  return (
    <>
      <div class="map scroll">
        {[...groupBy(nodes, (node) => node.zone)].map(([zone, members]) => (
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
            <div class="tiles">
              {members.map((node) => (
                <Tile
                  key={node.name}
                  holders={holders.get(node.name) ?? NOBODY}
                  {...{ node, by, chosen, side }}
                />
              ))}
            </div>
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
