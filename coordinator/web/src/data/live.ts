// Keeps data current: the cluster by watching, and anything else by asking again.
import { useEffect, useState } from "preact/hooks";
import type { Changes } from "../../generated/messages";
import { ApiError, get, messageOf, url } from "./api";
import { applyChanges, type Cluster } from "./cluster";

const STALE_MS = 4000;
const RETRY_MS = 1000;

export const pause = (milliseconds: number) =>
  new Promise((resume) => setTimeout(resume, milliseconds));

/** Browsers hold frames back while a tab is hidden, so a hidden tab asks for nothing. */
export const untilShown = async () => document.hidden && new Promise(requestAnimationFrame);

export interface Live {
  cluster?: Cluster;
  link: "connecting" | "live" | "stale" | "refused";
  problem?: string;
}

async function watch(show: (live: Live) => void): Promise<never> {
  let cluster: Cluster | undefined;
  for (let cursor = ""; ; await untilShown()) {
    const overdue = setTimeout(() => cluster && show({ cluster, link: "stale" }), STALE_MS);
    try {
      const changes = await get<Changes>(url`watch?cursor=${cursor}&timeout_seconds=1`);
      cursor = changes.cursor;
      cluster = applyChanges(cluster, changes);
      show({ cluster, link: "live" });
    } catch (error) {
      const refused = error instanceof ApiError && [401, 403].includes(error.status);
      show({ cluster, link: refused ? "refused" : "stale", problem: messageOf(error) });
      cursor = "";
      await pause(RETRY_MS);
    }
    clearTimeout(overdue);
  }
}

/** Watches from now on. Returns a hook for the one component that shows the result. */
export function startWatching(): () => Live {
  let latest: Live = { link: "connecting" };
  let notify = (_: Live) => {};
  watch((live) => {
    latest = live;
    notify(live);
  });
  return function useLive() {
    notify = useState(latest)[1];
    return latest;
  };
}

export interface Fetched<Reply> {
  reply?: Reply;
  problem?: string;
}

/** Asks again after `seconds`, and at once when `version` changes. Asks nothing without a path. */
export function useFetched<Reply>(path: string | null, seconds: number, version?: unknown) {
  const [state, setState] = useState<Fetched<Reply> & { path?: string }>({});
  useEffect(() => {
    let wanted = true;
    (async () => {
      for (; wanted && path; await untilShown()) {
        const result = await get<Reply>(path).then(
          (reply) => ({ reply, problem: undefined }),
          (error) => ({ problem: messageOf(error) }),
        );
        if (wanted) setState((old) => ({ ...(old.path === path && old), ...result, path }));
        await pause(seconds * 1000);
      }
    })();
    return () => {
      wanted = false;
    };
  }, [path, seconds, version]);
  return (state.path === path ? state : {}) as Fetched<Reply>;
}
