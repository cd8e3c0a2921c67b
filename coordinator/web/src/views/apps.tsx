// What has been learned about each program.
import type { App, AppList, AppPoint } from "../../generated/messages";
import { url } from "../data/api";
import { type Cluster, matches } from "../data/cluster";
import { bytes, duration, figure, percent, plural } from "../data/format";
import { useFetched } from "../data/live";
import { appLink, parameter } from "../data/route";
import { Absent, Card, Empty, Meter, paged, Search, Table } from "../parts/basics";
import { Chart, SECOND_STEPS } from "../parts/chart";
import { JobTable } from "../parts/jobs";

/** Asks again when a job ends, since that is when something is learned. */
const useApps = (app: string, { ended }: Cluster) =>
  useFetched<AppList>(url`apps?app=${app}`, 60, ended[0]?.id);

function Scaling({ app: { curve, runs } }: { app: App }) {
  const input = runs.at(-1)?.input;
  const measured = runs.filter((run) => run.input === input);
  // A size comes once for each of its runs, so that every run has its dot.
  const rows = curve.flatMap((point) => {
    const times = measured.filter((run) => run.ranks === point.ranks).map((run) => run.seconds);
    return (times.length > 0 ? times : [null]).map((ran) => ({ ...point, ran }));
  });
  const at = (spreads: number) => rows.map((row) => row.seconds * Math.exp(spreads * row.spread));
  return (
    <Chart
      x={rows.map((row) => row.ranks)}
      xLabel="Ranks"
      rest={rows.findIndex((row) => row.ranks === runs.at(-1)?.ranks)}
      format={duration}
      steps={SECOND_STEPS}
      series={[
        { label: "Predicted", values: at(0), colour: "accent" },
        { label: "Low", values: at(-1), colour: "taken", look: "dashed" },
        { label: "High", values: at(1), colour: "taken", look: "dashed" },
        { label: "Ran", values: rows.map((row) => row.ran), colour: "good", look: "dots" },
      ]}
    />
  );
}

export function Apps({ cluster }: { cluster: Cluster }) {
  const { reply, problem } = useApps("", cluster);
  const found = reply?.apps.filter(({ app }) => matches(parameter("search"), app)) ?? [];
  const [apps, pager] = paged(found, 12);
  return (
    <>
      <header class="heading">
        <h2>Run time by size, as learned for each program’s latest input</h2>
        <Search label="Program" />
      </header>
      {apps.length === 0 && (
        <Empty>{reply ? "None. A program is learned when a job of it succeeds." : problem}</Empty>
      )}
      <div class="gallery">
        {apps.map((app) => (
          <Card
            key={app.app}
            title={app.app}
            tools={<a href={appLink(app.app)}>{plural(app.runs.length, "run")}</a>}
          >
            <Scaling app={app} />
          </Card>
        ))}
      </div>
      {pager}
    </>
  );
}

function Size({ point, first }: { point: AppPoint; first: AppPoint }) {
  const speedUp = first.seconds / point.seconds;
  const efficiency = (speedUp * first.ranks) / point.ranks;
  return (
    <tr>
      <td class="number">{point.ranks}</td>
      <td class="number">{duration(point.seconds)}</td>
      <td class="number">×{figure(speedUp)}</td>
      <td>
        <span class="progress">
          <Meter value={efficiency} />
          {percent(efficiency)}
        </span>
      </td>
      <td class="number">{point.peak_memory ? bytes(point.peak_memory) : <Absent>–</Absent>}</td>
      <td class="number">{point.runs || <Absent>none</Absent>}</td>
    </tr>
  );
}

export function AppView({ cluster, name }: { cluster: Cluster; name: string }) {
  const { reply, problem } = useApps(name, cluster);
  const app = reply?.apps[0];
  const first = app?.curve[0];
  const all = [...cluster.running, ...cluster.waiting, ...cluster.ended];
  const [jobs, pager] = paged(
    all.filter((job) => job.app === name),
    15,
  );
  return (
    <>
      <header class="heading">
        <h1>
          <bdi>{name}</bdi>
          <small>{app && `learned from ${plural(app.runs.length, "run")}`}</small>
        </h1>
      </header>
      {app && first ? (
        <div class="columns">
          <Card title="Scaling curve">
            <p>
              For its latest input, <code>{app.runs.at(-1)?.input}</code>. Two runs in three should
              fall between the dashed lines.
            </p>
            <Scaling app={app} />
          </Card>
          <Card title="Predictions">
            <Table columns={["Ranks#", "Time#", "Speed#", "Efficiency", "Rank’s memory#", "Runs#"]}>
              {app.curve.map((point) => (
                <Size key={point.ranks} point={point} first={first} />
              ))}
            </Table>
          </Card>
        </div>
      ) : (
        <Empty>{problem ?? "Loading…"}</Empty>
      )}
      <Card title="Its jobs">
        <JobTable jobs={jobs} now={cluster.now} />
        {pager}
      </Card>
    </>
  );
}
