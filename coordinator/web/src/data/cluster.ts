// The page's copy of the cluster, and what follows from it.
import type {
  Changes,
  ChangesQueue,
  JobSummary,
  NodeSummary,
  NodeSummaryDomain,
} from "../../generated/messages";

export const KEPT_ENDED = 1000;
/** The share of its peak bandwidth above which a NUMA node slows its jobs. */
export const TIGHT = 0.85;

export interface Cluster {
  /** The coordinator's clock at its last answer. It stands still while the data is stale. */
  now: number;
  simulated: boolean;
  nodesByName: Map<string, NodeSummary>;
  jobsById: Map<string, JobSummary>;
  queue: ChangesQueue | null;
  nodes: NodeSummary[];
  running: JobSummary[];
  waiting: JobSummary[];
  /** Newest first. */
  ended: JobSummary[];
  /** By node name. */
  holders: Map<string, Holder[]>;
}

export interface Holder {
  job: JobSummary;
  cores: string;
}

export const isRunning = ({ state }: Pick<JobSummary, "state">) =>
  state === "running" || state === "starting";
export const hasEnded = (job: Pick<JobSummary, "state">) =>
  job.state !== "queued" && !isRunning(job);

const collator = new Intl.Collator("en", { numeric: true });

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export const sum = <Item>(items: Item[], amount: (item: Item) => number) =>
  items.reduce((total, item) => total + amount(item), 0);

/** The maps pass from the old cluster to the new one. */
export function applyChanges(before: Cluster | undefined, changes: Changes): Cluster {
  const kept = changes.whole ? undefined : before;
  const nodesByName = kept?.nodesByName ?? new Map<string, NodeSummary>();
  const jobsById = kept?.jobsById ?? new Map<string, JobSummary>();
  const queue = changes.queue ?? kept?.queue ?? null;
  for (const node of changes.nodes) nodesByName.set(node.name, node);
  for (const job of changes.jobs) jobsById.set(job.id, job);

  const jobs = [...jobsById.values()];
  const ended = jobs.filter(hasEnded).sort((a, b) => b.end_time - a.end_time);
  for (const job of ended.splice(KEPT_ENDED)) jobsById.delete(job.id);
  const running = jobs.filter(isRunning).sort((a, b) => Number(b.id) - Number(a.id));
  const holdings = running.flatMap((job) => job.holdings.map((holding) => ({ job, ...holding })));
  return {
    now: changes.time,
    simulated: changes.simulated,
    nodesByName,
    jobsById,
    queue,
    nodes: [...nodesByName.values()].sort(
      (a, b) => collator.compare(a.zone, b.zone) || collator.compare(a.name, b.name),
    ),
    running,
    waiting: (queue?.jobs ?? [])
      .flatMap((id) => jobsById.get(id) ?? [])
      .filter((job) => job.state === "queued"),
    ended,
    holders: groupBy(holdings, (holding) => holding.node),
  };
}

/** "0-3,8" is [[0, 4], [8, 1]]: the first member and the length of each run. */
export const runsOf = (list: string): [number, number][] =>
  (list ? list.split(",") : []).map((run) => {
    const [first = 0, last = first] = run.split("-").map(Number);
    return [first, last - first + 1];
  });

export const sizeOf = (list: string) => sum(runsOf(list), ([, length]) => length);

export function membersOf(list: string): number[] {
  const members = [];
  for (const [first, length] of runsOf(list)) {
    for (let i = 0; i < length; i++) members.push(first + i);
  }
  return members;
}

export const heldCores = (node: NodeSummary) => node.cores - sizeOf(node.free_cores);

/** From 0 to 1, or null without a recent sample. */
export const loadOf = (digits: string, core: number) => (digits ? Number(digits[core]) / 9 : null);

export const busyCores = (digits: string) => sum([...digits], Number) / 9;

/** The share of the peak that is in use, or null if either is unknown. */
export const pressureOf = ({ bandwidth_gbs, peak_gbs }: NodeSummaryDomain) =>
  bandwidth_gbs !== null && peak_gbs ? Math.min(bandwidth_gbs / peak_gbs, 1) : null;

export const stateOf = (node: NodeSummary) =>
  !node.online ? "offline" : node.drained ? "drained" : "online";

/** Whether every word of the search is in one of the texts. */
export function matches(search: string, ...texts: string[]): boolean {
  if (!search) return true;
  const all = texts.join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(" ")
    .every((word) => all.includes(word));
}
