import { type Cluster, matches } from "../data/cluster";
import { jobLink, parameter } from "../data/route";
import { Card, choice, paged, Search } from "../parts/basics";
import { JobTable } from "../parts/jobs";

export function Jobs({ cluster }: { cluster: Cluster }) {
  const [state, states] = choice("state", ["all", "running", "waiting", "ended"]);
  const search = parameter("search");
  const listed =
    state === "all" ? [...cluster.running, ...cluster.waiting, ...cluster.ended] : cluster[state];
  const found = listed.filter((job) => matches(search, job.id, job.app, job.owner, job.state));
  const [jobs, pager] = paged(found, 40);
  return (
    <Card title="Jobs" tools={[<Search label="ID, program or owner" />, states]}>
      <JobTable jobs={jobs} now={cluster.now} />
      {pager}
      {/^\d+$/.test(search) && !cluster.jobsById.has(search) && (
        <footer class="key">
          Only recent jobs are listed. <a href={jobLink(search)}>Look for job {search}</a>
        </footer>
      )}
    </Card>
  );
}
