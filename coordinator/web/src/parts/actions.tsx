// Buttons that change the cluster. The result arrives by the watch, like any other change.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { JobSummary, NodeSummary } from "../../generated/messages";
import { messageOf, post, url } from "../data/api";
import { hasEnded } from "../data/cluster";

interface ActionProps {
  label: string;
  path: string;
  /** With a question, the action asks first, and sends the numbers in its children's fields. */
  question?: string;
  verb?: string;
  danger?: boolean;
  children?: ComponentChildren;
}

const numbersIn = (form: HTMLFormElement) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, Number(value)]));

function Action({ label, path, question, verb, danger, children }: ActionProps) {
  const [open, setOpen] = useState(false);
  const [problem, setProblem] = useState("");
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), [open]);
  const send = (body?: object) =>
    post(path, body).then(
      () => dialog.current?.close(),
      (error) => {
        setProblem(messageOf(error));
        setOpen(true);
      },
    );
  const forget = () => {
    setOpen(false);
    setProblem("");
  };
  return (
    <>
      <button type="button" onClick={() => (question ? setOpen(true) : send())}>
        {label}
      </button>
      {open && (
        <dialog ref={dialog} onClose={forget} aria-label={question ?? label}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              send(numbersIn(event.currentTarget));
            }}
          >
            <h2>{question ?? label}</h2>
            {children}
            {problem && <p role="alert">{problem}</p>}
            <footer>
              <button type="button" onClick={() => dialog.current?.close()}>
                Go back
              </button>
              <button type="submit" class={danger ? "danger" : "primary"}>
                {verb ?? label}
              </button>
            </footer>
          </form>
        </dialog>
      )}
    </>
  );
}

type Target = Pick<JobSummary, "id" | "state" | "held" | "cancelling">;

/** With `priority`, that can be changed too. */
export function JobActions({ job, priority }: { job: Target; priority?: number }) {
  if (hasEnded(job) || job.cancelling) return null;
  const waits = job.state === "queued";
  const base = url`jobs/${job.id}`;
  return (
    <span class="actions">
      {waits && priority !== undefined && (
        <Action
          label="Priority"
          path={`${base}/priority`}
          question={`Set the priority of job ${job.id}`}
          verb="Set"
        >
          <label>
            From -100 to 100. Higher goes first.
            <input
              type="number"
              name="priority"
              min="-100"
              max="100"
              defaultValue={priority}
              required
            />
          </label>
        </Action>
      )}
      {waits && (
        <Action
          label={job.held ? "Release" : "Hold"}
          path={`${base}/${job.held ? "release" : "hold"}`}
        />
      )}
      <Action
        label="Cancel"
        path={`${base}/cancel`}
        question={`Cancel job ${job.id}?`}
        verb="Cancel the job"
        danger
      >
        <p>{waits ? "It leaves the queue" : "Its ranks are stopped"}. This cannot be undone.</p>
      </Action>
    </span>
  );
}

export const NodeActions = ({ node }: { node: NodeSummary }) => (
  <span class="actions">
    {node.drained ? (
      <Action key="resume" label="Resume" path={url`nodes/${node.name}/resume`} />
    ) : (
      <Action label="Drain" path={url`nodes/${node.name}/drain`} question={`Drain ${node.name}?`}>
        <p>Its jobs run to their end, and no new ones start there until you resume it.</p>
      </Action>
    )}
  </span>
);
