// The small pieces that every view is made of.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { JobSummary } from "../../generated/messages";
import { count } from "../data/format";
import { jobLink, parameter, setParameter } from "../data/route";
import { jobColour } from "./colours";

type Content = ComponentChildren;

export function Card(props: { title: string; tools?: Content; class?: string; children: Content }) {
  return (
    <section class={`card ${props.class ?? ""}`} aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

/** A null value is one that is not known, and the note then says why. */
export function Stat(props: { label: string; value: Content; note?: Content; children?: Content }) {
  return (
    <div class="card stat">
      <h2>{props.label}</h2>
      <strong class={props.value === null ? "absent" : ""}>{props.value ?? "–"}</strong>
      {props.children}
      <small>{props.note}</small>
    </div>
  );
}

export const Meter = ({ value, colour }: { value: number; colour?: string }) => (
  <span class="meter">
    <i style={{ width: `${Math.min(value || 0, 1) * 100}%`, background: colour }} />
  </span>
);

export const Badge = ({ state }: { state: string }) => (
  <span class={`badge ${state}`}>{state}</span>
);

export const JobBadge = ({ job }: { job: Pick<JobSummary, "state" | "held" | "cancelling"> }) => (
  <Badge
    state={job.cancelling ? "cancelling" : job.held && job.state === "queued" ? "held" : job.state}
  />
);

export const Absent = ({ children }: { children: Content }) => (
  <span class="absent">{children}</span>
);

export const Empty = ({ children }: { children: Content }) => <p class="empty">{children}</p>;

export const Swatch = ({ colour }: { colour: string }) => (
  <i class="swatch" style={{ background: colour }} />
);

export const JobName = ({ job }: { job: JobSummary }) => (
  <a class="job-name" href={jobLink(job.id)}>
    <Swatch colour={jobColour(job.id)} />
    <b>{job.id}</b>
    <bdi>{job.app}</bdi>
  </a>
);

/** Rows with no value are left out. */
export const Facts = ({ rows }: { rows: Record<string, Content> }) => (
  <dl class="facts">
    {Object.entries(rows).map(([name, value]) =>
      value ? (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ) : null,
    )}
  </dl>
);

/** One of a few values, kept in the address. The first is the default. */
export function choice<Value extends string>(name: string, values: readonly [Value, ...Value[]]) {
  const chosen = values.find((value) => value === parameter(name)) ?? values[0];
  const buttons = (
    <fieldset class="choice" aria-label={name}>
      {values.map((value) => (
        <button
          type="button"
          key={value}
          aria-pressed={value === chosen}
          onClick={() => setParameter(name, value)}
        >
          {value}
        </button>
      ))}
    </fieldset>
  );
  return [chosen, buttons] as const;
}

export const Search = ({ label }: { label: string }) => (
  <input
    type="search"
    aria-label={label}
    placeholder={`${label}  /`}
    value={parameter("search")}
    onInput={(event) => setParameter("search", event.currentTarget.value)}
  />
);

/** The items of the page that the address names, and the buttons that turn it. */
export function paged<Item>(items: Item[], size: number) {
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(Math.max(Number.parseInt(parameter("page"), 10) || 0, 0), last);
  const shown = items.slice(page * size, (page + 1) * size);
  const turn = (label: string, to: number) => (
    <button
      type="button"
      disabled={to < 0 || to > last}
      onClick={() => setParameter("page", String(to))}
    >
      {label}
    </button>
  );
  const pager = last > 0 && (
    <footer class="pager">
      {count(page * size + 1)}–{count(page * size + shown.length)} of {count(items.length)}
      {turn("Previous", page - 1)}
      {turn("Next", page + 1)}
    </footer>
  );
  return [shown, pager] as const;
}

/** A name that ends in "#" heads a column of numbers. */
export const Table = ({ columns, children }: { columns: string[]; children: Content }) => (
  <div class="scroll">
    <table>
      <thead>
        <tr>
          {columns.map((name) => (
            <th key={name} scope="col" class={name.endsWith("#") ? "number" : ""}>
              {name.replace(/#$/, "")}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

export const rem = () => Number.parseFloat(getComputedStyle(document.documentElement).fontSize);

/** In pixels, for the element that is given the reference; 0 at first. */
export function useWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, Math.floor(width)] as const;
}
