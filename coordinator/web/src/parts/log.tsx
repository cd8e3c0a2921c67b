// The end of a job's output, followed as it grows.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogChunk } from "../../generated/messages";
import { bytesOf, get, messageOf, url } from "../data/api";
import { pause, untilShown } from "../data/live";
import { Absent, Card, Empty } from "./basics";

const KEPT_CHARACTERS = 200_000;
const MOST_BYTES = 64 << 20;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with ESC
const COLOUR_CODES = /\u001b\[[0-9;]*m/g;

function useLog(id: string) {
  const [log, setLog] = useState({ text: "", note: "" });
  useEffect(() => {
    const decoder = new TextDecoder();
    let wanted = true;
    let text = "";
    const follow = async () => {
      for (let offset = 0; wanted; await untilShown()) {
        let note = "";
        const chunk = await get<LogChunk>(url`jobs/${id}/log?offset=${offset}`).catch((error) => {
          note = messageOf(error);
        });
        const data = bytesOf(chunk?.data ?? "");
        offset += (chunk?.skipped ?? 0) + data.length;
        text = (text + decoder.decode(data, { stream: true })).slice(-KEPT_CHARACTERS);
        if (text.length === KEPT_CHARACTERS) note ||= `Only a part. “rankwise logs ${id}” has all.`;
        setLog({ text, note });
        if (offset >= MOST_BYTES) return;
        if (data.length < KEPT_CHARACTERS) await pause(1000);
      }
    };
    follow();
    return () => {
      wanted = false;
    };
  }, [id]);
  return log;
}

export function Log({ id }: { id: string }) {
  const { text, note } = useLog(id);
  const element = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [text]);
  return (
    <Card title="Log" tools={<Absent>{note}</Absent>}>
      {text ? (
        <pre
          class="log"
          ref={element}
          onScroll={({ currentTarget: log }) => {
            atEnd.current = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
          }}
        >
          {text.replace(COLOUR_CODES, "")}
        </pre>
      ) : (
        <Empty>No output.</Empty>
      )}
    </Card>
  );
}
