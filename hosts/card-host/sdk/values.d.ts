// The values that methods and events carry. Times are milliseconds since 1970.

export type Scalar = string | number | boolean;
export type Tone = "default" | "accent" | "success" | "warning" | "danger";
export type Language = "en" | "ru" | "zh";
export type Scope = "instance" | "package";
export type Topic = "agents.status" | "agents.turn" | "agents.changed" | "agents.output" | "storage.changed";

// prettier-ignore
export type Permission =
  | "agents.read" | "agents.output" | "agents.prompt" | "terminals.write" | "cards.connected" | "network"
  | "network.local" | "fs.read" | "fs.write" | "clipboard.write" | "canvas.spawn" | "background"
  | "usage.read";

// prettier-ignore
export type ErrorCode =
  | "BAD_REQUEST" | "PROTOCOL_MISMATCH" | "METHOD_NOT_FOUND" | "INVALID_PARAMS" | "TOO_LARGE"
  | "NOT_READY" | "PERMISSION_DENIED" | "NOT_CONNECTED" | "NOT_VISIBLE" | "RATE_LIMITED"
  | "QUOTA_EXCEEDED" | "NOT_FOUND" | "BUSY" | "BUDGET_PAUSED" | "HOST_NOT_ALLOWED" | "NETWORK_ERROR"
  | "FS_DENIED" | "FS_ERROR" | "TIMEOUT" | "USER_CANCELLED" | "UNAVAILABLE" | "INTERNAL";

// prettier-ignore
export type Icon =
  | "academic-cap" | "arrow-path" | "beaker" | "bell" | "bolt" | "book-open" | "bug-ant" | "calendar"
  | "camera" | "chart-bar" | "chart-pie" | "chat-bubble-left-right" | "check-circle" | "clock" | "cloud"
  | "code-bracket" | "command-line" | "cpu-chip" | "cube" | "currency-dollar" | "document-text"
  | "exclamation-triangle" | "film" | "fire" | "flag" | "folder" | "globe-alt" | "heart" | "inbox" | "key"
  | "light-bulb" | "link" | "list-bullet" | "map" | "megaphone" | "moon" | "musical-note" | "newspaper"
  | "paper-airplane" | "pause" | "photo" | "play" | "puzzle-piece" | "rocket-launch" | "server"
  | "shield-check" | "signal" | "sparkles" | "star" | "stop" | "sun" | "table-cells" | "tag" | "trash"
  | "trophy" | "users" | "wrench-screwdriver";

// prettier-ignore
export type Token =
  | "background" | "background-secondary" | "background-tertiary" | "foreground" | "muted" | "surface"
  | "surface-foreground" | "surface-secondary" | "surface-secondary-foreground" | "surface-tertiary"
  | "surface-tertiary-foreground" | "overlay" | "overlay-foreground" | "default" | "default-foreground"
  | "accent" | "accent-foreground" | "accent-soft" | "accent-soft-foreground" | "success"
  | "success-foreground" | "success-soft" | "warning" | "warning-foreground" | "warning-soft" | "danger"
  | "danger-foreground" | "danger-soft" | "border" | "border-secondary" | "separator" | "focus" | "link"
  | "field-background" | "field-foreground" | "field-placeholder" | "field-border" | "radius"
  | "field-radius";

export interface Size {
  w: number;
  h: number;
}

export interface Instance {
  instanceId: string;
  packageId: string;
  name: string;
  displayName: string;
  version: string;
  commit: string | null;
  title: string | null;
  size: Size;
  dev: boolean;
}

export interface Workspace {
  id: string;
  name: string;
  /** Only with `fs.read`. */
  path?: string;
}

export interface Theme {
  scheme: "light" | "dark";
  tokens: Partial<Record<Token, string>>;
  fontSans: string;
  fontMono: string;
}

export interface I18n {
  language: Language;
  locale: string;
}

export interface Settings {
  values: Record<string, Scalar | undefined>;
  /** Whether each is set. A card never learns a secret's value. */
  secrets: Record<string, boolean>;
}

export interface PermissionState {
  id: Permission;
  optional: boolean;
  granted: boolean;
  hosts?: string[];
  reason?: string;
}

export interface Port {
  id: string;
  label: string;
  description?: string;
  type: string;
  schema?: object;
  mode: "stream" | "request";
  response?: { type: string; schema?: object };
  retain: boolean;
  default: boolean;
  /** What a card needs in order to use this port of a built-in card. */
  permission?: Permission;
}

export interface Ports {
  inputs: Port[];
  outputs: Port[];
}

/** A card at the other end of an arrow. */
export interface Peer extends Ports {
  cardId: string;
  kind: "custom" | "agent" | "terminal" | "note" | "todo" | "kanban" | "sticky";
  name: string;
  type?: string;
  /** `downstream`: the arrow points at the peer. */
  direction: "downstream" | "upstream" | "both";
}

export interface Status {
  text?: string | null;
  tone?: Tone;
  busy?: boolean;
}
export interface Badge {
  count?: number | null;
  text?: string | null;
  tone?: Tone;
}
export interface Attention {
  level: "none" | "info" | "needs-input";
  message?: string;
}

/** What stands for the card when the canvas is zoomed out. */
export interface Overview {
  primary?: string | null;
  secondary?: string | null;
  /** From 0 to 1. */
  progress?: number | null;
  icon?: Icon | null;
  tone?: Tone;
}

export interface MenuItem {
  id: string;
  label: string;
  icon?: Icon;
  tone?: "default" | "danger";
  disabled?: boolean;
}

/** All that a card is told when it starts. */
export interface Context {
  protocol: number;
  appVersion: string;
  instance: Instance;
  workspace: Workspace;
  /** Compare it only with "visible" and "hidden": a host may have more states. */
  visibility: string;
  expanded: boolean;
  theme: Theme;
  i18n: I18n;
  settings: Settings;
  permissions: PermissionState[];
  ports: Ports;
  peers: Peer[];
  /** "created" at a card's first start. */
  launch: string;
  /** The `init` of the `card.spawn` that made this card. */
  spawnInit?: unknown;
  limits: Record<string, number> & { inFlightRequests: number };
  chrome?: {
    title: string | null;
    status: Status | null;
    badge: Badge | null;
    overview: Overview | null;
    attention: Attention | null;
  };
}

export type AgentStatus = "working" | "needs-input" | "finished" | "idle" | "exited";

export interface Agent {
  id: string;
  name: string;
  harness: string;
  kind: "ai" | "shell";
  status: AgentStatus;
  connected: boolean;
  model?: string;
  turnStartedAt?: number;
  lastTurn?: { startedAt: number | null; endedAt: number; endedAs: AgentStatus };
}

/** `null` is a figure that the agent's CLI does not report. */
export interface Tokens {
  inputTokens: number | null;
  outputTokens: number | null;
  cacheReadTokens: number | null;
  cacheWriteTokens: number | null;
}

export interface Spending extends Tokens {
  requests: number | null;
  reasoningTokens: number | null;
  totalTokens: number | null;
  costMicroUsd: number | null;
}

interface Scan {
  agentId: string;
  harness: string;
  since: number;
  until: number;
  usageReadable: boolean;
  scannedAt: number;
}

export interface AgentUsage extends Scan, Spending {
  status: AgentStatus;
  costPartial: boolean;
  model?: string;
  provider?: string;
  prompts: number | null;
  workingMs: number | null;
  firstPromptAt: number | null;
  lastFinishedAt: number | null;
  elapsedMs: number | null;
  timingComplete: boolean;
  subagents?: Spending & { count: number };
  mainOnly?: Spending;
}

export interface ModelRequest extends Tokens {
  startedAt: number | null;
  endedAt: number;
  model?: string;
  tools?: string[];
  subagent?: { id: string; name?: string };
}

export interface AgentTimeline extends Scan {
  requestTimes: "start-end" | "end" | "none";
  requests: ModelRequest[];
  truncated: boolean;
  statuses: { status: AgentStatus; from: number; to: number }[];
  turns: { start: number; end: number | null; endedAs?: AgentStatus; counted: boolean }[];
}

export interface ToolResult {
  content: ({ type: "text"; text: string } | { type: "image"; data: string; mimeType: string })[];
  isError?: boolean;
}

export interface FetchRequest {
  url: string;
  method?: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The host puts a secret setting in place of `{{secret:KEY}}`. */
  headers?: Record<string, string>;
  body?: string;
  bodyEncoding?: "text" | "base64";
  /** With `stream`, the body comes as `net.chunk` events. */
  responseType?: "text" | "json" | "base64" | "stream";
  timeoutMs?: number;
  requestId?: string;
}

export interface FetchResponse {
  requestId: string;
  status: number;
  statusText: string;
  headers: Record<string, string>;
  url: string;
  truncated?: boolean;
  body?: string;
  json?: unknown;
}

export interface Entry {
  path: string;
  type: "file" | "directory";
  size?: number;
}
export interface Stat extends Entry {
  size: number;
  mtimeMs: number;
}
