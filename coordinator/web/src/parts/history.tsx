// Charts of the past of a node or of the cluster.
import type { History } from "../../generated/messages";
import { url } from "../data/api";
import { bytes, count, figure, watts } from "../data/format";
import { useFetched } from "../data/live";
import { Card } from "./basics";
import { BYTE_STEPS, Chart } from "./chart";

export const SPANS = ["30 min", "1 day"] as const;

/** The empty name stands for the cluster. */
export function HistoryCharts({ node, span }: { node: string; span: (typeof SPANS)[number] }) {
  const { reply } = useFetched<History>(url`history?node=${node}`, 5);
  const since = span === "1 day" ? 0 : (reply?.time.at(-1) ?? 0) - 1800;
  const first = reply?.time.findIndex((time) => time > since);
  const of = (name: keyof History) => reply?.[name].slice(first) ?? [];
  const x = of("time");
  return (
    <div class="charts">
      <Card title="Cores">
        <Chart
          x={x}
          series={[
            { label: "Held", values: of("held_cores"), colour: "accent", look: "area" },
            { label: "Busy", values: of("own_load"), colour: "good" },
            { label: "Others", values: of("others_load"), colour: "warn" },
            { label: "All", values: of("cores"), colour: "muted", look: "dashed" },
          ]}
        />
      </Card>
      {node ? (
        <Card title="Memory">
          <Chart
            x={x}
            format={bytes}
            steps={BYTE_STEPS}
            series={[{ label: "In use", values: of("memory"), colour: "accent", look: "area" }]}
          />
        </Card>
      ) : (
        <Card title="Queue">
          <Chart
            x={x}
            format={count}
            steps={[1, 2, 5, 10, 20, 50, 100, 500, 1000, 5000, 25000, 250000]}
            series={[{ label: "Jobs", values: of("waiting_jobs"), colour: "warn", look: "area" }]}
          />
        </Card>
      )}
      <Card title="Memory bandwidth">
        <Chart
          x={x}
          format={figure}
          absent={x.length > 0 ? "Not measured here. “rankwise doctor” says why." : undefined}
          series={[{ label: "GB/s", values: of("bandwidth_gbs"), colour: "flow", look: "area" }]}
        />
      </Card>
      {of("watts").some((value) => value !== null) && (
        <Card title="Power">
          <Chart
            x={x}
            format={watts}
            series={[
              { label: "Drawn", values: of("watts"), colour: "accent", look: "area" },
              {
                label: node ? "Cap" : "Budget",
                values: of("limit_watts"),
                colour: "warn",
                look: "dashed",
              },
            ]}
          />
        </Card>
      )}
    </div>
  );
}
