// The map at full size, beside the jobs that can be lit up on it.
import { type Cluster, matches } from "../data/cluster";
import { plural } from "../data/format";
import { parameter, setParameter } from "../data/route";
import { Card, choice, Empty, JobName, paged, Search, Swatch } from "../parts/basics";
import { jobColour } from "../parts/colours";
import { CoreMap } from "../parts/map";
import { COLOURINGS } from "../parts/tile";

/** With more nodes than this, a chosen job's own could be anywhere, so only they are shown. */
const SURVEYABLE = 100;

export function MapView({ cluster }: { cluster: Cluster }) {
  const { holders } = cluster;
  const search = parameter("search");
  const [by, colourings] = choice("by", COLOURINGS);
  const chosen = cluster.running.find((job) => job.id === parameter("job"));
  const found = cluster.running.filter((job) =>
    matches(search, job.id, job.app, job.owner, ...job.holdings.map(({ node }) => node)),
  );
  const [jobs, pager] = paged(found, 100);
  const nodes = cluster.nodes.filter((node) => {
    const here = (holders.get(node.name) ?? []).map(({ job }) => job);
    if (chosen && cluster.nodes.length > SURVEYABLE) return here.includes(chosen);
    return matches(search, node.name, node.zone, ...here.flatMap((j) => [j.id, j.app, j.owner]));
  });
  return (
    <div class="beside">
      <Card
        title="Map"
        tools={[
          chosen && <JobName job={chosen} />,
          <Search label="Node, zone or job" />,
          colourings,
        ]}
      >
        <CoreMap {...{ nodes, holders, by }} chosen={chosen?.id ?? ""} height={0.85} />
      </Card>
      <Card title="Running">
        {jobs.length === 0 && <Empty>No jobs.</Empty>}
        <div class="picks scroll">
          {jobs.map((job) => (
            <button
              type="button"
              key={job.id}
              aria-pressed={job === chosen}
              onClick={() => setParameter("job", job === chosen ? "" : job.id)}
            >
              <Swatch colour={jobColour(job.id)} />
              <b>{job.id}</b>
              <bdi>{job.app}</bdi>
              <small>{plural(job.ranks, "rank")}</small>
            </button>
          ))}
        </div>
        {pager}
      </Card>
    </div>
  );
}
