import type { NodeSummary } from "../../generated/messages";
import {
  busyCores,
  type Cluster,
  heldCores,
  matches,
  pressureOf,
  stateOf,
  sum,
} from "../data/cluster";
import { bytes, count, percent, plural, watts } from "../data/format";
import { nodeLink, parameter } from "../data/route";
import { NodeActions } from "../parts/actions";
import { Absent, Badge, Card, choice, Empty, Meter, paged, Search, Table } from "../parts/basics";
import { pressureColour } from "../parts/colours";
import { HistoryCharts, SPANS } from "../parts/history";
import { JobTable } from "../parts/jobs";
import { CoreMap } from "../parts/map";
import { COLOURINGS } from "../parts/tile";

function Bandwidth({ node: { domains } }: { node: NodeSummary }) {
  const worst = Math.max(...domains.map((domain) => pressureOf(domain) ?? -1));
  const total = `${count(sum(domains, (domain) => domain.bandwidth_gbs ?? 0))} GB/s`;
  if (domains.every((domain) => domain.bandwidth_gbs === null))
    return <Absent>not measured</Absent>;
  if (worst < 0) return <>{total}</>;
  return (
    <span class="progress" title={`Its busiest NUMA node is at ${percent(worst)} of its peak`}>
      <Meter value={worst} colour={pressureColour(worst)} />
      {total}
    </span>
  );
}

function Power({ node }: { node: NodeSummary }) {
  if (node.watts === null) return <Absent>not measured</Absent>;
  return <>{watts(node.watts) + (node.cap_watts ? `, cap ${watts(node.cap_watts)}` : "")}</>;
}

const Row = ({ node, jobs }: { node: NodeSummary; jobs: number }) => (
  <tr>
    <td>
      <a href={nodeLink(node.name)}>{node.name}</a>
    </td>
    <td>
      <Badge state={stateOf(node)} />
    </td>
    <td>{node.zone || <Absent>–</Absent>}</td>
    <td>
      <span class="progress">
        <Meter value={heldCores(node) / node.cores} />
        {heldCores(node)} of {node.cores}
      </span>
    </td>
    <td>
      {node.own_load ? (
        `${count(busyCores(node.own_load))} ours, ${count(busyCores(node.others_load))} others`
      ) : (
        <Absent>no recent sample</Absent>
      )}
    </td>
    <td>
      <Bandwidth node={node} />
    </td>
    <td>
      <Power node={node} />
    </td>
    <td class="number">{node.domains.length}</td>
    <td class="number">{node.memory > 0 && bytes(node.memory)}</td>
    <td class="number">{jobs}</td>
    <td>
      <NodeActions node={node} />
    </td>
  </tr>
);

const COLUMNS =
  "Node,State,Zone,Held cores,Busy cores,Bandwidth,Power,NUMA#,Memory#,Jobs#,Actions#";

export function Nodes({ cluster }: { cluster: Cluster }) {
  const search = parameter("search");
  const found = cluster.nodes.filter((node) =>
    matches(search, node.name, node.zone, stateOf(node)),
  );
  const [nodes, pager] = paged(found, 40);
  return (
    <Card title="Nodes" tools={<Search label="Name, zone or state" />}>
      <Table columns={COLUMNS.split(",")}>
        {nodes.map((node) => (
          <Row key={node.name} node={node} jobs={cluster.holders.get(node.name)?.length ?? 0} />
        ))}
      </Table>
      {nodes.length === 0 && <Empty>No nodes.</Empty>}
      {pager}
    </Card>
  );
}

export function NodeView({ cluster, name }: { cluster: Cluster; name: string }) {
  const node = cluster.nodesByName.get(name);
  const [by, colourings] = choice("by", COLOURINGS);
  const [span, spans] = choice("span", SPANS);
  if (!node) return <Empty>There is no node “{name}”.</Empty>;
  const jobs = (cluster.holders.get(name) ?? []).map(({ job }) => job);
  return (
    <>
      <header class="heading">
        <h1>
          <bdi>{name}</bdi>
          <Badge state={stateOf(node)} />
          <small>
            {plural(node.domains.length, "NUMA node")}
            {node.memory > 0 && ` · ${bytes(node.memory)}`}
          </small>
        </h1>
        <NodeActions node={node} />
      </header>
      <Card title="Now" tools={colourings}>
        <CoreMap nodes={[node]} holders={cluster.holders} by={by} chosen={parameter("job")} />
      </Card>
      <Card title="Jobs">
        <JobTable jobs={jobs} now={cluster.now} />
      </Card>
      <header class="heading">
        <h2>History</h2>
        {spans}
      </header>
      <HistoryCharts node={name} span={span} />
    </>
  );
}
