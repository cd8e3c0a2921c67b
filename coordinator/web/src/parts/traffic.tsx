// Who talked to whom, as a matrix of ranks.
import type { Binding, RecordedTraffic } from "../../generated/messages";
import { sum } from "../data/cluster";
import { bytes, count, percent } from "../data/format";
import { Empty, Facts } from "./basics";
import { shade } from "./colours";

const MOST_CELLS = 64;

function Matrix({ traffic }: { traffic: RecordedTraffic }) {
  const step = Math.ceil(traffic.ranks / MOST_CELLS);
  const side = Math.ceil(traffic.ranks / step);
  const cells = new Map<number, number>();
  traffic.bytes.forEach((amount, i) => {
    const [low = 0, high = 0] = [traffic.low[i], traffic.high[i]].map((rank = 0) =>
      Math.floor(rank / step),
    );
    for (const cell of new Set([low * side + high, high * side + low])) {
      cells.set(cell, (cells.get(cell) ?? 0) + amount);
    }
  });
  const most = Math.max(...cells.values());
  const ranks = (at: number) =>
    step > 1 ? `${at * step}–${Math.min((at + 1) * step, traffic.ranks) - 1}` : at;
  return (
    <svg class="matrix" viewBox={`0 0 ${side} ${side}`} role="img" aria-label="Bytes between ranks">
      {[...cells].map(([cell, amount]) => {
        const [x, y] = [cell % side, Math.floor(cell / side)];
        const fill = shade("var(--accent)", 0.2 + 0.8 * Math.sqrt(amount / most));
        return (
          <rect key={cell} x={x} y={y} width="1" height="1" style={{ fill }}>
            <title>{`Ranks ${ranks(y)} and ${ranks(x)}: ${bytes(amount)}`}</title>
          </rect>
        );
      })}
    </svg>
  );
}

interface TrafficProps {
  traffic?: RecordedTraffic | null;
  placement: Binding[];
}

export function Traffic({ traffic, placement }: TrafficProps) {
  if (!traffic?.bytes.length)
    return <Empty>None recorded. It comes at a job’s end, if at all.</Empty>;
  const bindings = new Map(placement.map((binding) => [binding.rank, binding]));
  const share = (apart: (a?: Binding, b?: Binding) => boolean) => {
    const crossing = traffic.bytes.filter((_, i) =>
      apart(bindings.get(traffic.low[i] ?? 0), bindings.get(traffic.high[i] ?? 0)),
    );
    return percent(sum(crossing, Number) / sum(traffic.bytes, Number));
  };
  return (
    <div class="traffic">
      <Matrix traffic={traffic} />
      <Facts
        rows={{
          Sent: bytes(traffic.total_bytes),
          Messages: count(traffic.total_messages),
          "Between nodes": share((a, b) => a?.node !== b?.node),
          "Between NUMA nodes": share((a, b) => a?.node === b?.node && a?.mems !== b?.mems),
          "Within one": share((a, b) => a?.node === b?.node && a?.mems === b?.mems),
        }}
      />
    </div>
  );
}
