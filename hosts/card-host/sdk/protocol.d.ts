// Protocol 1: each method with its parameters and result, and each event with its data.

import type * as V from "./values.js";

type Key = { scope: V.Scope; key: string };
type Path = { path: string };
type AgentId = { agentId: string };
type Span = AgentId & { since: number; until?: number };
type Delivered = { delivered: number };
type Encoding = "utf8" | "base64";

export interface Methods {
  "host.ready"(params: { sdkVersion: string; protocol: number }): V.Context;
  "host.capabilities"(): { protocol: number; methods: string[]; events: string[] };
  "host.log"(params: { level: "debug" | "info" | "warn" | "error"; message: string }): void;
  "host.pong"(params: { seq: number }): void;
  /** The result leaves out a topic whose permission is missing. */
  "events.subscribe"(params: { topics: V.Topic[]; agentIds?: string[] }): { topics: V.Topic[] };
  "events.unsubscribe"(params: { topics: V.Topic[] }): void;

  "card.getInfo"(): V.Instance;
  "card.setTitle"(params: { title: string | null }): void;
  "card.setStatus"(params: V.Status): void;
  "card.setBadge"(params: V.Badge): void;
  "card.setOverview"(params: V.Overview): void;
  "card.attention"(params: V.Attention): void;
  "card.requestResize"(params: V.Size): V.Size;
  /** Only while visible. The user confirms it. */
  "card.openLink"(params: { url: string }): { opened: boolean };
  /** Only while visible. */
  "card.focus"(params: { cardId: string }): void;
  /** Needs `canvas.spawn`. */
  "card.spawn"(params: {
    kind: "self" | "note" | "todo" | "kanban" | "sticky";
    title?: string;
    connect?: boolean;
    init?: unknown;
  }): { cardId: string };

  "ui.toast"(params: { message: string; tone?: V.Tone; durationMs?: number }): void;
  /** Only while visible. */
  "ui.confirm"(params: {
    title: string;
    message: string;
    confirmLabel?: string;
    cancelLabel?: string;
    tone?: "default" | "danger";
  }): { confirmed: boolean };
  "ui.setMenu"(params: { items: V.MenuItem[] }): void;

  "settings.get"(): V.Settings;
  "settings.set"(params: { values: Record<string, V.Scalar> }): V.Settings;
  /** Only while visible. */
  "settings.open"(): void;

  "storage.get"(params: Key): { exists: boolean; value: unknown };
  "storage.set"(params: Key & { value: unknown }): void;
  "storage.delete"(params: Key): void;
  "storage.keys"(params: { scope: V.Scope; prefix?: string }): { keys: string[] };
  "storage.clear"(params: { scope: V.Scope }): void;
  "storage.usage"(params: { scope: V.Scope }): { bytes: number; quota: number; keys: number };

  "theme.get"(): V.Theme;
  "i18n.get"(): V.I18n;
  "workspace.get"(): V.Workspace;
  "permissions.list"(): V.PermissionState[];
  /** Only while visible, and only for those that the manifest has as optional. */
  "permissions.request"(params: { ids: V.Permission[] }): { granted: V.Permission[] };

  /** Needs `agents.read`. */
  "agents.list"(): V.Agent[];
  /** Needs `agents.read`. */
  "agents.get"(params: AgentId): V.Agent;
  /** Needs `agents.output` and an arrow. */
  "agents.readScreen"(params: AgentId & { lines?: number }): { text: string };
  /** Needs `agents.output` and an arrow. */
  "agents.lastReply"(params: AgentId): { text: string | null; at: number | null };
  /** Needs `agents.prompt` and an arrow. */
  "agents.prompt"(
    params: AgentId & { text: string; submit?: boolean; whenBusy?: "queue" | "send" | "fail" },
  ): { delivered: "sent" | "queued" | "inserted" };
  /** Needs `usage.read` and an arrow. */
  "agents.usage"(params: Span): V.AgentUsage;
  /** Needs `usage.read` and an arrow. */
  "agents.timeline"(params: Span): V.AgentTimeline;
  /** Needs `usage.read`. */
  "usage.summary"(params: { period: "today" | "7d" | "30d" }): {
    period: string;
    from: string;
    to: string;
    rows: unknown[];
    totalCostMicroUsd: number | null;
    partial: boolean;
  };
  /** Needs `terminals.write` and an arrow. */
  "terminals.run"(params: AgentId & { command: string; timeoutMs?: number }): {
    exitCode: number | null;
    output: string;
    truncated: boolean;
    timedOut: boolean;
  };
  /** Needs `terminals.write` and an arrow. */
  "terminals.write"(params: AgentId & { text: string; submit?: boolean }): void;

  "ports.describe"(): V.Ports;
  "ports.peers"(): V.Peer[];
  "ports.emit"(params: { port: string; data: unknown }): Delivered;
  "ports.send"(params: { to: string; port: string; input?: string; data: unknown }): Delivered;
  "ports.request"(params: { to: string; input: string; data: unknown; timeoutMs?: number }): {
    data: unknown;
  };
  "ports.respond"(params: { requestId: string; data?: unknown; error?: string }): void;
  "ports.read"(params: { from: string; port: string }): { data: unknown; at: number } | null;

  "tools.respond"(params: { callId: string; result?: V.ToolResult; error?: string }): void;
  "tools.progress"(params: { callId: string; message: string }): void;
  "tools.setEnabled"(params: { tool: string; enabled: boolean }): void;

  /** Needs `network` or `network.local`, and an arrow to the site. */
  "net.fetch"(params: V.FetchRequest): V.FetchResponse;
  "net.abort"(params: { requestId: string }): void;

  /** These need `fs.read`, and an arrow to a folder. Paths are relative to it. */
  "fs.stat"(params: Path): V.Stat;
  "fs.list"(params: Path & { recursive?: boolean; maxEntries?: number }): {
    entries: V.Entry[];
    truncated: boolean;
  };
  "fs.read"(params: Path & { encoding?: Encoding; maxBytes?: number }): {
    data: string;
    encoding: Encoding;
    size: number;
    truncated: boolean;
  };
  "fs.watch"(params: Path & { recursive?: boolean }): { watchId: string };
  "fs.unwatch"(params: { watchId: string }): void;
  /** These need `fs.write`. */
  "fs.write"(
    params: Path & { data: string; encoding?: Encoding; createDirs?: boolean; ifMtimeMs?: number },
  ): V.Stat;
  "fs.mkdir"(params: Path): V.Stat;
  "fs.trash"(params: Path): void;

  /** Needs `clipboard.write`. */
  "clipboard.writeText"(params: { text: string }): void;
}

export interface Events {
  "host.ping": { seq: number };
  "lifecycle.visibility": { state: string };
  "lifecycle.suspend": { graceMs: number };
  "lifecycle.expanded": { expanded: boolean };
  "lifecycle.resized": V.Size;
  "settings.changed": V.Settings;
  "theme.changed": V.Theme;
  "i18n.changed": V.I18n;
  "permissions.changed": V.PermissionState[];
  "ui.menu": { id: string };
  "ports.message": {
    from: string;
    fromKind: V.Peer["kind"];
    output: string;
    input: string;
    type: string;
    sourceType: string;
    data: unknown;
    at: number;
  };
  "ports.request": { requestId: string; from: string; input: string; data: unknown; deadline: number };
  "ports.peersChanged": V.Peer[];
  "tools.call": {
    callId: string;
    tool: string;
    args: unknown;
    agent: { id: string; name: string };
    deadline: number;
  };
  "tools.cancel": { callId: string };
  "net.chunk": {
    requestId: string;
    chunk: string;
    encoding: "text" | "base64";
    done: boolean;
    error?: unknown;
  };
  "fs.changed": { watchId: string; path: string; type: string };
  /** This and those below come only after `events.subscribe`. */
  "storage.changed": { scope: V.Scope; key?: string | null };
  "agents.status": AgentId & { status: V.AgentStatus; at: number };
  "agents.turn": AgentId & { phase: "start" | "end"; at: number };
  "agents.changed": { agents: V.Agent[] };
  "agents.output": AgentId & { text: string; at: number };
}
