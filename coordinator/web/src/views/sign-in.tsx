import { useState } from "preact/hooks";
import { signIn } from "../data/api";
import { Card } from "../parts/basics";

/** The watch keeps trying, and takes the token up by itself. */
export function SignIn({ problem }: { problem?: string }) {
  const [tried, setTried] = useState(false);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    signIn(String(new FormData(event.target as HTMLFormElement).get("token")));
    setTimeout(() => setTried(true), 2000);
  };
  return (
    <Card title="Sign in" class="sign-in">
      <p>
        On one machine, <code>rankwise dashboard</code> opens this page and signs you in until the
        coordinator stops. On Kubernetes, paste a token from <code>kubectl create token</code>.
      </p>
      <form onSubmit={submit}>
        <input
          type="password"
          name="token"
          autocomplete="off"
          aria-label="Token"
          placeholder="Token"
          required
        />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      {tried && <p role="alert">{problem}</p>}
    </Card>
  );
}
