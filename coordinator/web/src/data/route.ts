// The address holds what is shown, so that every view can be linked to: #/map?job=12&by=load
import { useLayoutEffect, useState } from "preact/hooks";
import { adoptToken, url } from "./api";

function parse() {
  const [path = "", query] = location.hash.slice(2).split("?");
  return { path, query: new URLSearchParams(query) };
}

export const parameter = (name: string) => parse().query.get(name) ?? "";

/** An empty value removes the parameter. Any change goes back to the first page of a list. */
export function setParameter(name: string, value: string) {
  const { path, query } = parse();
  query.delete("page");
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, "", `#/${path}?${query}`.replace(/\?$/, ""));
  dispatchEvent(new Event("hashchange"));
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The section, and the name of one thing in it or "". */
export function useRoute(): [string, string] {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    addEventListener("hashchange", () => {
      adoptToken();
      setHash(location.hash);
    });
  }, []);
  const [section = "", name = ""] = parse().path.split("/");
  return [section, decode(name)];
}

export const jobLink = (id: string) => url`#/jobs/${id}`;
export const nodeLink = (name: string) => url`#/nodes/${name}`;
export const appLink = (name: string) => url`#/apps/${name}`;
