// Calls to the REST API, and the token that they carry.
import type { Bytes } from "../../generated/messages";

const TOKEN_KEY = "rankwise-token";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const signIn = (token: string) => localStorage.setItem(TOKEN_KEY, token.trim());

/** Takes the token out of the address, so that a copied link or a screenshot does not carry it. */
export function adoptToken(): boolean {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) {
    signIn(token);
    history.replaceState(null, "", "#/");
  }
  return token !== undefined;
}

async function call<Reply>(path: string, init: RequestInit): Promise<Reply> {
  const token = localStorage.getItem(TOKEN_KEY) ?? "";
  const headers = { Accept: "application/json", Authorization: `Bearer ${token}` };
  const response = await fetch(`v1/${path}`, { ...init, headers });
  const reply = await response.json();
  if (!response.ok) throw new ApiError(reply.error, response.status);
  return reply;
}

export const get = <Reply>(path: string) =>
  call<Reply>(path, { signal: AbortSignal.timeout(30_000) });

export const post = (path: string, body: object = {}) =>
  call(path, { method: "POST", body: JSON.stringify(body) });

/** A template whose values stay single segments or parameters, whatever they hold. */
export const url = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const bytesOf = (data: Bytes): Uint8Array =>
  typeof data === "string"
    ? new TextEncoder().encode(data)
    : Uint8Array.from(atob(data.base64), (character) => character.charCodeAt(0));

export const messageOf = (error: unknown) =>
  error instanceof ApiError ? error.message : "the coordinator does not answer";
