/*! Bundled with Preact (MIT, © Jason Miller) and uPlot (MIT, © Leon Sorokin). */
// The frame around every view: navigation, keys, the theme, and how fresh the data is.
import "uplot/dist/uPlot.min.css";
import "./style/theme.css";
import "./style/frame.css";
import "./style/parts.css";
import "./style/pictures.css";
import { type FunctionComponent, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { adoptToken } from "./data/api";
import type { Cluster } from "./data/cluster";
import { moment } from "./data/format";
import { type Live, startWatching } from "./data/live";
import { setParameter, useRoute } from "./data/route";
import { Empty } from "./parts/basics";
import { Apps, AppView } from "./views/apps";
import { JobView } from "./views/job";
import { Jobs } from "./views/jobs";
import { MapView } from "./views/map";
import { Nodes, NodeView } from "./views/nodes";
import { Overview } from "./views/overview";
import { SignIn } from "./views/sign-in";
import { Timeline } from "./views/timeline";

type View = FunctionComponent<{ cluster: Cluster; name: string }>;

const SECTIONS: { path: string; title: string; all: View; one?: View }[] = [
  { path: "", title: "Cluster", all: Overview },
  { path: "map", title: "Map", all: MapView },
  { path: "timeline", title: "Timeline", all: Timeline },
  { path: "jobs", title: "Jobs", all: Jobs, one: JobView },
  { path: "nodes", title: "Nodes", all: Nodes, one: NodeView },
  { path: "apps", title: "Programs", all: Apps, one: AppView },
];

function onKey(event: KeyboardEvent) {
  const typing = event.target instanceof HTMLInputElement;
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  const section = SECTIONS[Number(event.key) - 1];
  if (section) location.hash = `#/${section.path}`;
  if (event.key === "Escape") setParameter("job", "");
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector<HTMLElement>("input[type=search]")?.focus();
  }
}

const THEME_KEY = "rankwise-theme";
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/** Follows the system until the other theme is chosen. The watch draws the page each second. */
function useTheme() {
  const [chosen, setChosen] = useState(localStorage.getItem(THEME_KEY));
  const usual = darkSystem.matches ? "dark" : "light";
  const theme = chosen || usual;
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  const toggle = () => {
    const choice = other === usual ? "" : other;
    localStorage.setItem(THEME_KEY, choice);
    setChosen(choice);
  };
  return { other, toggle };
}

function Content({ live, view: Shown, name }: { live: Live; view?: View; name: string }) {
  if (live.link === "refused") return <SignIn problem={live.problem} />;
  if (!live.cluster) return <Empty>{live.problem ?? "Loading…"}</Empty>;
  if (!Shown) return <Empty>There is no such page.</Empty>;
  return <Shown key={name} cluster={live.cluster} name={name} />;
}

function Page() {
  const live = useLive();
  const theme = useTheme();
  const [path, name] = useRoute();
  const section = SECTIONS.find((one) => one.path === path);
  const { cluster, link } = live;
  useEffect(() => {
    document.title = [name, section?.title, "rankwise"].filter(Boolean).join(" · ");
    scrollTo(0, 0);
  }, [section, name]);
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" />
          rankwise
        </a>
        <nav>
          {SECTIONS.map((one, i) => (
            <a
              key={one.path}
              href={`#/${one.path}`}
              aria-current={one === section && "page"}
              aria-keyshortcuts={String(i + 1)}
              title={`Key: ${i + 1}`}
            >
              {one.title}
            </a>
          ))}
        </nav>
        {cluster?.simulated && (
          <strong class="simulated">Simulated cluster: nothing here is real</strong>
        )}
        <span class={`link ${link}`}>{link === "refused" ? "signed out" : link}</span>
        <button type="button" onClick={theme.toggle} aria-label={`Use the ${theme.other} theme`}>
          {theme.other}
        </button>
        {cluster && link === "stale" && (
          <p class="alarm" role="alert">
            The coordinator does not answer. This is how things stood at{" "}
            {moment(cluster.now, Date.now() / 1000)}.
          </p>
        )}
      </header>
      <main class={link}>
        <Content live={live} view={name ? section?.one : section?.all} name={name} />
      </main>
    </>
  );
}

adoptToken();
const useLive = startWatching();
addEventListener("keydown", onKey);
render(<Page />, document.body);
