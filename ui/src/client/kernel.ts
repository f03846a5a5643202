// Requests to the kernel, and commands. Each failure is an Error whose message is ready to show.

import { type Listener, start } from "./socket";
import type { CardRef, Duration, LogRecord, Order, Query, Ran, Request, Response } from "./wire";

type Keys<Union> = Union extends object ? keyof Union : never;
type Variant<Union, Key extends PropertyKey> = Union extends Record<Key, infer Value> ? Value : never;
type JobEvent = Parameters<NonNullable<Listener["event"]>>[0];

const unexpected = () => new Error("the kernel gave an answer that does not fit");

/** The last event of a job, which must be of this kind. */
function once<Key extends Keys<JobEvent>>(order: Order, key: Key): Promise<Variant<JobEvent, Key>> {
  return new Promise((resolve, reject) => {
    let last: object = {};
    start(order, {
      event: (event) => (last = event),
      end(failure) {
        if (failure || !(key in last)) reject(failure ?? unexpected());
        else resolve((last as Record<Key, Variant<JobEvent, Key>>)[key]);
      },
    });
  });
}

export const ref = ({ workspace, name }: CardRef): CardRef => ({ workspace, name });
export const duration = (secs: number): Duration => ({ secs: Math.ceil(secs), nanos: 0 });

/** Makes a request, and returns its response and payload as they came. */
export function tell(request: Request, payload = "") {
  return once({ Ask: { request, payload } }, "Response");
}

/** Makes a request whose response is of a known kind: `await ask({ Reach: ref(card) }, "Reach")`. */
export async function ask<Key extends Keys<Response>>(request: Request, key: Key) {
  const { response } = await tell(request);
  if (typeof response === "string" || !(key in response)) throw unexpected();
  return (response as Record<string, unknown>)[key] as Variant<Response, Key>;
}

/** The user calls a card's tool. Returns its text, or the MCP result as JSON text. */
export async function call(card: CardRef, tool: string, args: object = {}): Promise<string> {
  const { response, payload } = await tell({ Call: { card: ref(card), tool } }, JSON.stringify(args));
  if (typeof response === "string" || !("Reply" in response)) throw unexpected();
  if (response.Reply === "Text" || response.Reply === "Result") return payload;
  throw new Error(payload.replace(/^Quiver: /, ""));
}

/** The kernel fills in what is left out. */
export const wholeQuery = (query: Partial<Query>) => query as Query;

/** Reads the log in batches, oldest first. Returns a function that stops it. */
export function readLog(
  query: Partial<Query>,
  onRecords: (records: LogRecord[]) => void,
  onEnd?: (failure?: Error) => void,
): () => void {
  const event = (event: JobEvent) => {
    if (!("Response" in event) || event.Response.response !== "Records") return;
    const lines = event.Response.payload.split("\n").filter(Boolean);
    onRecords(lines.map((line) => JSON.parse(line) as LogRecord));
  };
  return start({ Ask: { request: { Log: wholeQuery(query) }, payload: "" } }, { event, end: onEnd }).cancel;
}

/** Follows a command while it runs. */
export interface Watch {
  /** Is given the way to end the command. Returns what is called when that has ended. */
  started(cancel: () => void): () => void;
  /** A line of standard error. */
  line(text: string): void;
  /** The command now waits for the user to log in there. */
  login(url: string): void;
}

export interface RunOptions {
  watch?: Watch;
  workspace?: string;
  /** Standard input. */
  input?: string | Blob;
}

function base64(input: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error ?? new Error("the file cannot be read"));
    reader.readAsDataURL(new Blob([input]));
  });
}

/** Runs `quiver --json WORDS`, whether or not it succeeds. cli/src/web/jobs.rs lists the commands. */
export async function command(words: string[], { workspace, input, watch }: RunOptions = {}): Promise<Ran> {
  const encoded = input ? await base64(new Blob([input])) : "";
  const order = { Run: { workspace: workspace ?? null, arguments: words, input: encoded } };
  return watch ? watched(order, watch) : once(order, "Ran");
}

export class Cancelled extends Error {}

const LOGIN_LINE = /^\{"login_url".*\n/;

/** What was shown as progress is left out of the result, but for warnings and notes. */
function watched(order: Order, watch: Watch): Promise<Ran> {
  return new Promise((resolve, reject) => {
    let ran: Ran | undefined;
    const job = start(order, {
      event: (event) => (ran = "Ran" in event ? event.Ran : ran),
      bytes(bytes) {
        const line = new TextDecoder().decode(bytes.subarray(1)).trimEnd();
        if (bytes[0] === 1) watch.login((JSON.parse(line) as { login_url: string }).login_url);
        else watch.line(line);
      },
      end(failure) {
        ended();
        if (failure || !ran) return reject(failure ?? unexpected());
        const lines = ran.stderr.split("\n");
        const cause = lines.findIndex((line) => /^(quiver|error): /.test(line));
        const kept = lines.filter((line, at) => at >= cause || /^(warning|note): /.test(line));
        resolve({ ok: ran.ok, stdout: ran.stdout.replace(LOGIN_LINE, ""), stderr: kept.join("\n") });
      },
    });
    const ended = watch.started(() => {
      job.cancel();
      reject(new Cancelled());
    });
  });
}

export class CommandFailure extends Error {
  readonly ran: Ran;
  constructor(ran: Ran) {
    super(ran.stderr.replace(/^(quiver|error): /m, "").trim());
    this.ran = ran;
  }
}

export const failureOf = (ran: Ran) => new CommandFailure(ran);

/** Runs a command that must succeed, and parses what it prints. */
export async function run<Printed>(words: string[], options?: RunOptions): Promise<Printed> {
  const ran = await command(words, options);
  if (!ran.ok) throw failureOf(ran);
  return JSON.parse(ran.stdout) as Printed;
}

/** Why the user should think twice before a card gets the folder at this real path. */
export const folderWarnings = (path: string) => once({ Warnings: path }, "Warnings");

/** The folder at a path as the user typed it, with those inside. */
export const readFolder = (typed: string) => once({ Folder: typed }, "Folder");
