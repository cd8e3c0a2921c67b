// Stacks jobs in a node's lane of the timeline. A job's own cores may be scattered over the node,
// which would draw as hairlines, so it gets as many places, together where they can be.

/** The first place, and how many. */
export type Band = [number, number];

function gapsIn(freeAt: number[], time: number): Band[] {
  const gaps: Band[] = [];
  freeAt.forEach((free, place) => {
    const last = gaps.at(-1);
    if (free > time) return;
    if (last && last[0] + last[1] === place) last[1]++;
    else gaps.push([place, 1]);
  });
  return gaps.sort((a, b) => a[1] - b[1]);
}

/** `freeAt` says when each place comes free. Jobs must come in the order in which they started. */
export function stack(freeAt: number[], cores: number, start: number, end: number): Band[] {
  const gaps = gapsIn(freeAt, start);
  const bands: Band[] = [];
  for (let left = cores; left > 0; ) {
    // Where clocks disagree there may be no room, and an overlap is better than a missing job.
    const gap: Band = gaps.find(([, length]) => length >= left) ?? gaps.pop() ?? [0, left];
    const length = Math.min(gap[1], left);
    freeAt.fill(end, gap[0], gap[0] + length);
    bands.push([gap[0], length]);
    left -= length;
  }
  return bands;
}
