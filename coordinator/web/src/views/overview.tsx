// The first view: who holds which core, where bandwidth is tight, and why jobs wait.
import type { PowerStatus } from "../../generated/messages";
import { type Cluster, heldCores, pressureOf, stateOf, sum, TIGHT } from "../data/cluster";
import { count, duration, percent, plural, watts } from "../data/format";
import { useFetched } from "../data/live";
import { parameter } from "../data/route";
import { Card, choice, Empty, JobName, Meter, Stat } from "../parts/basics";
import { HistoryCharts, SPANS } from "../parts/history";
import { JobTable, WaitingItem } from "../parts/jobs";
import { CoreMap } from "../parts/map";
import { COLOURINGS } from "../parts/tile";

const SHOWN_WAITING = 25;
const SHOWN_RUNNING = 10;

function Power() {
  const { reply: power } = useFetched<PowerStatus>("power", 2);
  const budget = power?.settings?.budget_watts;
  if (!power || (power.watts === null && !budget)) return null;
  const drawn = power.watts ?? power.predicted_watts;
  const notes = [
    budget ? `of ${watts(budget)}` : "no budget",
    power.throttled_nodes > 0 && `${plural(power.throttled_nodes, "node")} held back`,
    power.unmeasured_nodes > 0 && `${plural(power.unmeasured_nodes, "node")} not measured`,
  ];
  const note = notes.filter(Boolean).join(", ");
  return (
    <Stat
      label={power.watts === null ? "Power, assumed" : "Power"}
      value={watts(drawn)}
      note={budget && drawn > budget ? <b class="trouble">{note}</b> : note}
    />
  );
}

function Totals({ cluster: { nodes, running, waiting, queue, now } }: { cluster: Cluster }) {
  const cores = sum(nodes, (node) => node.cores);
  const held = sum(nodes, heldCores);
  const inState = (state: string) => nodes.filter((node) => stateOf(node) === state).length;
  const troubles = ["offline", "drained"].filter(inState).map((is) => `${inState(is)} ${is}`);
  const pressures = nodes.flatMap((node) => node.domains.flatMap((one) => pressureOf(one) ?? []));
  const oldest = waiting.reduce(
    (time, job) => Math.min(time, job.submit_time),
    queue?.first_submit_time || now,
  );
  return (
    <div class="stats">
      <Stat
        label="Cores held"
        value={cores > 0 ? percent(held / cores) : null}
        note={`${count(held)} of ${count(cores)}`}
      >
        <Meter value={held / cores} />
      </Stat>
      <Stat
        label="Running"
        value={count(running.length)}
        note={plural(
          sum(running, (job) => job.ranks),
          "rank",
        )}
      />
      <Stat
        label="Waiting"
        value={count(queue?.length || waiting.length)}
        note={waiting.length > 0 ? `the longest for ${duration(now - oldest)}` : "nothing queued"}
      />
      <Stat
        label="Bandwidth is tight on"
        value={pressures.length > 0 ? count(pressures.filter((one) => one >= TIGHT).length) : null}
        note={
          pressures.length > 0
            ? `of ${plural(pressures.length, "measured NUMA node")}`
            : "not measured"
        }
      />
      <Power />
      <Stat
        label="Nodes open"
        value={count(inState("online"))}
        note={troubles.length > 0 ? <b class="trouble">{troubles.join(", ")}</b> : "none closed"}
      />
    </div>
  );
}

export function Overview({ cluster }: { cluster: Cluster }) {
  const { nodes, holders, running, waiting, now } = cluster;
  const [by, colourings] = choice("by", COLOURINGS);
  const [span, spans] = choice("span", SPANS);
  const chosen = cluster.jobsById.get(parameter("job"));
  return (
    <>
      <Totals cluster={cluster} />
      <div class="glance">
        <Card title="Who holds which core" tools={[chosen && <JobName job={chosen} />, colourings]}>
          <CoreMap {...{ nodes, holders, by }} chosen={chosen?.id ?? ""} height={0.52} />
        </Card>
        <Card
          title="Why jobs wait"
          tools={
            waiting.length > 0 && (
              <a href="#/jobs?state=waiting">
                {cluster.queue?.length ? "The first" : "All"} {count(waiting.length)}
              </a>
            )
          }
        >
          {waiting.length === 0 ? (
            <Empty>No job is waiting.</Empty>
          ) : (
            <ol class="queue scroll">
              {waiting.slice(0, SHOWN_WAITING).map((job) => (
                <WaitingItem key={job.id} job={job} now={now} />
              ))}
            </ol>
          )}
        </Card>
      </div>
      <header class="heading">
        <h2>History</h2>
        {spans}
      </header>
      <HistoryCharts node="" span={span} />
      <Card
        title="Running"
        tools={
          running.length > SHOWN_RUNNING && (
            <a href="#/jobs?state=running">All {count(running.length)}</a>
          )
        }
      >
        <JobTable jobs={running.slice(0, SHOWN_RUNNING)} now={now} />
      </Card>
    </>
  );
}
