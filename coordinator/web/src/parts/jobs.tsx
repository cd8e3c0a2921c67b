// Jobs in lists.
import type { Job, JobSummary } from "../../generated/messages";
import { url } from "../data/api";
import { hasEnded, isRunning } from "../data/cluster";
import { duration, moment, plural, roughly, sizeRange } from "../data/format";
import { useFetched } from "../data/live";
import { JobActions } from "./actions";
import { Absent, Empty, JobBadge, JobName, Meter, Table } from "./basics";
import { jobColour } from "./colours";

interface RowProps {
  job: JobSummary;
  now: number;
}

/** The watch explains only the head of the queue, so a job further back is asked about. */
function useWait(job: JobSummary) {
  const unexplained = job.state === "queued" && !job.reason;
  const { reply } = useFetched<Job>(unexplained ? url`jobs/${job.id}` : null, 10, job);
  return {
    reason: reply?.reason ?? job.reason,
    start: reply?.estimated_start_time ?? job.start_time,
  };
}

export const Start = ({ time, now }: { time: number; now: number }) =>
  time > 0 ? (
    <span title={`Estimated: ${moment(time, now)}`}>
      {time - now < 1.5 ? "any moment" : `in ${roughly(time - now)}`}
    </span>
  ) : (
    <Absent>no estimate</Absent>
  );

export function WaitingItem({ job, now }: RowProps) {
  const { reason, start } = useWait(job);
  return (
    <li>
      <JobName job={job} />
      <small>
        {sizeRange(job)} {job.max_ranks === 1 ? "rank" : "ranks"} · <bdi>{job.owner}</bdi>
      </small>
      <span class="when">
        {job.held ? <JobBadge job={job} /> : <Start time={start} now={now} />}
      </span>
      <p>{reason}</p>
    </li>
  );
}

export function Progress({ job, now }: RowProps) {
  if (job.start_time === 0) return <Absent>starting</Absent>;
  if (job.end_time === 0) return <Absent>no estimate</Absent>;
  const done = (now - job.start_time) / (job.end_time - job.start_time);
  return (
    <span class="progress">
      <Meter value={done} colour={jobColour(job.id)} />
      {roughly(job.end_time - now)} left
    </span>
  );
}

function Row({ job, now }: RowProps) {
  const { reason, start } = useWait(job);
  const waits = job.state === "queued";
  const since = waits ? job.submit_time : job.start_time;
  const nodes = job.holdings.length;
  return (
    <tr>
      <td>
        <JobName job={job} />
      </td>
      <td>
        <JobBadge job={job} />
      </td>
      <td>{job.owner}</td>
      <td class="number">{waits || job.ranks === 0 ? sizeRange(job) : job.ranks}</td>
      <td class="number">{since > 0 && duration((hasEnded(job) ? job.end_time : now) - since)}</td>
      <td>
        {waits && <Start time={start} now={now} />}
        {isRunning(job) && <Progress job={job} now={now} />}
        {hasEnded(job) && `ended ${moment(job.end_time, now)}`}
      </td>
      <td class="wide">
        {reason || (nodes > 0 && `on ${nodes > 1 ? plural(nodes, "node") : job.holdings[0]?.node}`)}
      </td>
      <td>
        <JobActions job={job} />
      </td>
    </tr>
  );
}

export function JobTable({ jobs, now }: { jobs: JobSummary[]; now: number }) {
  if (jobs.length === 0) return <Empty>No jobs.</Empty>;
  return (
    <Table columns={["Job", "State", "Owner", "Ranks#", "Time#", "When", "Detail", "Actions#"]}>
      {jobs.map((job) => (
        <Row key={job.id} job={job} now={now} />
      ))}
    </Table>
  );
}
