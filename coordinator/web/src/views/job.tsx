// One job: what became of it, and why.
import type { Decision, Job, JobEvent, JobEventList } from "../../generated/messages";
import { bytesOf, url } from "../data/api";
import { type Cluster, hasEnded, isRunning, loadOf, membersOf, sum } from "../data/cluster";
import { bytes, duration, joules, moment, percent, plural, sizeRange, watts } from "../data/format";
import { useFetched } from "../data/live";
import { appLink, nodeLink } from "../data/route";
import { JobActions } from "../parts/actions";
import { Card, Empty, Facts, JobBadge, Meter, paged, Stat, Swatch, Table } from "../parts/basics";
import { Chart, SECOND_STEPS } from "../parts/chart";
import { jobColour } from "../parts/colours";
import { Progress, Start } from "../parts/jobs";
import { Log } from "../parts/log";
import { CoreMap } from "../parts/map";
import { Traffic } from "../parts/traffic";

interface JobProps {
  job: Job;
  cluster: Cluster;
}

/** The busy share of its cores: over the whole run once it has ended, and at present before. */
function efficiencyOf({ job, cluster }: JobProps): number | null {
  if (hasEnded(job)) return job.cpu_efficiency || null;
  const loads = (cluster.jobsById.get(job.id)?.holdings ?? []).flatMap(({ node, cores }) =>
    membersOf(cores).flatMap(
      (core) => loadOf(cluster.nodesByName.get(node)?.own_load ?? "", core) ?? [],
    ),
  );
  return loads.length > 0 ? sum(loads, Number) / loads.length : null;
}

function Energy({ job }: { job: Job }) {
  const { energy, start_time, end_time } = job;
  if (!energy) return null;
  const pace = hasEnded(job)
    ? `${watts(energy.joules / Math.max(end_time - start_time, 1e-3))} on average`
    : `${watts(energy.watts)} at present`;
  const lost = energy.lost_seconds >= 1 ? `, ${duration(energy.lost_seconds)} lost to caps` : "";
  return <Stat label="Energy" value={joules(energy.joules)} note={pace + lost} />;
}

function Figures({ job, cluster }: JobProps) {
  const { now } = cluster;
  const summary = cluster.jobsById.get(job.id);
  const efficiency = efficiencyOf({ job, cluster });
  const predicted = job.decision?.predicted_seconds;
  return (
    <div class="stats">
      <Stat
        label="Ranks"
        value={job.ranks || null}
        note={job.request && `asked for ${sizeRange(job.request)}`}
      />
      <Stat
        label="Waited"
        value={duration((job.start_time || job.end_time || now) - job.submit_time)}
        note={
          job.state === "queued" ? (
            <Start time={job.estimated_start_time} now={now} />
          ) : (
            `since ${moment(job.submit_time, now)}`
          )
        }
      />
      <Stat
        label="Ran"
        value={job.start_time > 0 ? duration((job.end_time || now) - job.start_time) : null}
        note={
          summary?.state === "running" ? (
            <Progress job={summary} now={now} />
          ) : (
            !!predicted && `predicted ${duration(predicted)}`
          )
        }
      />
      <Stat
        label="CPU efficiency"
        value={efficiency === null ? null : percent(efficiency)}
        note={
          efficiency === null
            ? "not measured"
            : `of its cores’ time, ${hasEnded(job) ? "over the run" : "at present"}`
        }
      >
        {efficiency !== null && <Meter value={efficiency} />}
      </Stat>
      {job.peak_memory > 0 && (
        <Stat label="Peak memory" value={bytes(job.peak_memory)} note="of the whole job" />
      )}
      <Energy job={job} />
    </div>
  );
}

function sentenceOf(event: JobEvent): string {
  const { submitted, allocated, prioritized, requeued, ended } = event;
  const given = allocated?.allocation;
  const { resize_offered: offered, resized, resize_abandoned: abandoned } = event;
  if (submitted) return `Submitted by ${submitted.owner}`;
  if (given)
    return `Given ${plural(given.ranks, "rank")} on ${plural(given.shares.length, "node")}`;
  const by = (event.held ?? prioritized)?.by_operator ? " by an operator" : "";
  if (event.held) return `Held${by}`;
  if (prioritized) return `Priority set to ${prioritized.priority}${by}`;
  if (offered?.allocation)
    return `Offered ${plural(offered.allocation.ranks, "rank")}: ${offered.reason}`;
  if (resized) return `Resized, with a pause of ${duration(resized.pause_seconds)}`;
  if (abandoned) return `Kept its size: ${abandoned.reason}`;
  if (requeued) return `Queued again: ${requeued.reason}`;
  if (ended) return ended.reason ? `Ended: ${ended.reason}` : "Succeeded";
  // Any other kind is told by its name, with its plain values.
  const [kind = "", detail] =
    Object.entries(event).find(([, value]) => value && typeof value === "object") ?? [];
  const values = Object.values(detail ?? {}).filter((value) => typeof value !== "object");
  const name = kind.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
  return values.length > 0 ? `${name}: ${values.join(", ")}` : name;
}

function Sizes({ decision: { options, ranks, predicted_seconds } }: { decision: Decision }) {
  if (options.length < 2 || !predicted_seconds) return null;
  const total = options.map((one) => one.wait_seconds + one.run_seconds);
  const waits = options.some((one) => one.wait_seconds > 0.05 * one.run_seconds);
  const chosen = options.map((one, i) => (one.ranks === ranks ? (total[i] ?? null) : null));
  return (
    <Chart
      x={options.map((one) => one.ranks)}
      xLabel="Ranks"
      rest={options.findIndex((one) => one.ranks === ranks)}
      format={duration}
      steps={SECOND_STEPS}
      series={[
        { label: "Run", values: options.map((one) => one.run_seconds), colour: "accent" },
        { label: "Wait and run", values: waits ? total : [], colour: "warn", look: "dashed" },
        { label: "Chosen", values: chosen, colour: "good", look: "dots" },
      ]}
    />
  );
}

function Place({ job, cluster }: JobProps) {
  const summary = cluster.jobsById.get(job.id);
  const holdings = summary?.holdings ?? [];
  const nodes = cluster.nodes.filter(({ name }) => holdings.some(({ node }) => node === name));
  const [bindings, pager] = paged(job.placement, 64);
  if (job.placement.length === 0) return <Empty>It has not been placed.</Empty>;
  return (
    <>
      {!hasEnded(job) && (
        <CoreMap nodes={nodes} holders={cluster.holders} by="job" chosen={job.id} />
      )}
      <details open={hasEnded(job)}>
        <summary>The cores of each rank</summary>
        <Table columns={["Rank", "Node", "CPUs", "Memory of NUMA node"]}>
          {bindings.map(({ rank, node, cpus, mems }) => (
            <tr key={rank}>
              <td>{rank}</td>
              <td>
                <a href={nodeLink(node)}>{node}</a>
              </td>
              <td>{cpus}</td>
              <td>{mems}</td>
            </tr>
          ))}
        </Table>
        {pager}
      </details>
    </>
  );
}

function Request({ job: { request, command, ...job } }: { job: Job }) {
  const decoder = new TextDecoder();
  const words = command?.arguments.map((word) => decoder.decode(bytesOf(word))) ?? [];
  const quoted = words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word)));
  return (
    <Facts
      rows={{
        [request?.pods ? "Namespace" : "Owner"]: job.owner,
        Name: request?.pods && job.key.split("/")[1],
        Program: request?.app && <a href={appLink(request.app)}>{request.app}</a>,
        Command: words.length > 0 && <code>{quoted.join(" ")}</code>,
        Directory: command?.directory && <code>{decoder.decode(bytesOf(command.directory))}</code>,
        Batch: request?.batch,
        Priority: request?.priority,
        Sizes: request?.sizes,
        "Memory per rank": request?.memory_per_rank && bytes(request.memory_per_rank),
        "Time limit": request?.time_limit && duration(job.time_limit || request.time_limit),
        "Energy mode": job.energy?.state,
        "Exit code": job.exit_code?.toString(),
      }}
    />
  );
}

export function JobView({ cluster, name: id }: { cluster: Cluster; name: string }) {
  const summary = cluster.jobsById.get(id);
  const version = `${summary?.state} ${summary?.held} ${summary?.cancelling} ${summary?.ranks}`;
  const seconds = summary?.state === "queued" ? 1 : summary && isRunning(summary) ? 5 : 30;
  const { reply: job, problem } = useFetched<Job>(url`jobs/${id}`, seconds, version);
  const events = useFetched<JobEventList>(url`jobs/${id}/events`, seconds, version).reply?.events;
  if (!job) return <Empty>{problem ?? "Loading…"}</Empty>;
  const { decision } = job;
  return (
    <>
      <header class="heading">
        <h1>
          <Swatch colour={jobColour(id)} />
          Job {id} <bdi>{job.request?.app}</bdi>
          <JobBadge job={job} />
        </h1>
        <JobActions job={job} priority={job.request?.priority} />
      </header>
      {job.reason && <p class={`reason ${job.state}`}>{job.reason}</p>}
      {job.advice && <p class="reason">{job.advice}</p>}
      <Figures job={job} cluster={cluster} />
      <div class="columns">
        <div>
          <Card title={job.state === "queued" ? "Its likely size" : "Why this size"}>
            {decision ? <p>{decision.why_size}</p> : <Empty>It is decided at the start.</Empty>}
            {decision && <Sizes decision={decision} />}
          </Card>
          <Card
            title="Why this place"
            tools={isRunning(job) && <a href={url`#/map?job=${id}`}>On the map</a>}
          >
            {decision?.why_place && <p>{decision.why_place}</p>}
            <Place job={job} cluster={cluster} />
          </Card>
          <Card title="Traffic between ranks">
            <Traffic traffic={events?.at(-1)?.ended?.traffic} placement={job.placement} />
          </Card>
        </div>
        <div>
          <Card title="Events">
            <ol class="events">
              {events?.map((event, i) => (
                <li key={i}>
                  <time>{moment(event.time, cluster.now)}</time>
                  {sentenceOf(event)}
                </li>
              ))}
            </ol>
          </Card>
          <Card title="Request">
            <Request job={job} />
          </Card>
          <Log id={id} />
        </div>
      </div>
    </>
  );
}
