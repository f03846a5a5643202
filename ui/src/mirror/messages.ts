// What a community card's runtime (hosts/card-host/runtime) and its frame (frame/) say to each other.
//
// On the card's view stream the host sends `{"ops": Op[]}` and the page `{"input": Input}` or `{"answer": …}`. Both send
// `{"app": …}`, which never enters the frame. The frame believes nothing that it is sent.

/** What one card may put in its frame. docs/card-runtime.md explains each. */
export const BUDGET = {
  nodes: 20_000,
  /** A browser's own work on a tree is recursive. */
  depth: 256,
  /** Of text, attributes and styles that are in the frame at one time. */
  characters: 16 << 20,
  assetBytes: 32 << 20,
  bytesPerSecond: 8 << 20,
  /** What may come at once, on top of that. */
  burstBytes: 64 << 20,
  canvasPixels: 32 << 20,
  fixedBoxes: 48,
  effects: 96,
};

/** Why a frame has stopped drawing. */
export type Halt = "nodes" | "depth" | "size" | "rate" | "canvas" | "css" | "stall" | "malformed";

/** A node. No number is used twice. */
export type Id = number;
/** Names the user's latest change. An operation with an older one has been overtaken by the user. */
export type Mark = string;
/** A text box's value, whether a box is ticked, or the indexes of the chosen options. */
export type Value = string | boolean | number[];
export type Caret = [start: number, end: number, direction: "forward" | "backward" | "none"];
/** One change to a text box: all but its last `tail` characters lose `removed` from their end, and gain `added`. */
export type Edit = { tail: number; removed: number; added: string };
export type Rect = [x: number, y: number, width: number, height: number];

/** A method of a 2D context with its arguments, or `["=", property, value]`. */
export type Call = [name: string, ...values: unknown[]];
/** An argument of a call that is not plain data. */
export type Paint =
  | { gradient: [make: Call, stops: [number, string][]] }
  | { pattern: [source: Paint, repeat: string] }
  | { path: [outline: string, calls: Call[]] }
  | { image: string }
  | { picture: [width: number, height: number, calls: Call[]] }
  | { pixels: [width: number, base64: string] };

export type Watch =
  ["resize"] | ["media", query: string] | ["intersect", root: Id, margin: string, thresholds: number[]];

export type Question =
  | ["box"]
  | ["style", names: string[], pseudo: string]
  | ["media", query: string]
  | ["text", font: string, text: string]
  | ["point", x: number, y: number]
  | ["shape", method: string, ...values: number[]]
  | ["canvas", ...Call];

/** What a `box` question answers, after the element's `Rect` and its offset parent. */
export const METRICS = [
  ...(["offsetLeft", "offsetTop", "offsetWidth", "offsetHeight", "clientLeft", "clientTop"] as const),
  ...(["clientWidth", "clientHeight", "scrollLeft", "scrollTop", "scrollWidth", "scrollHeight"] as const),
];

export type Op =
  | ["element", Id, name: string, isSvg: boolean]
  /** Makes the node, or changes it. */
  | ["text", Id, data: string]
  | ["attribute", Id, name: string, value: string | null]
  | ["css", Id, text: string]
  /** A file of the package, which attributes and styles name as `asset:NUMBER`. */
  | ["asset", number, type: string, base64: string]
  | ["root", Id]
  | ["take", Id[]]
  /** With 0 for `before`, at the end. */
  | ["put", parent: Id, before: Id, Id[]]
  | ["drop", Id[]]
  | ["value", Id, Value, Mark]
  | ["caret", Id, Caret, Mark]
  /** With 0, nothing has the focus. */
  | ["focus", Id, reveal: boolean, Mark]
  | ["scroll", Id, left: number | null, top: number | null, isSmooth: boolean]
  | ["reveal", Id, block: string]
  | ["capture", Id, pointer: number, isOn: boolean]
  | ["modal", Id, isOn: boolean]
  | ["canvas", Id, Call[]]
  /** With no watch, ends the one that has this key. */
  | ["watch", Id, key: number, Watch | null]
  /** Gets exactly one answer. */
  | ["ask", Id, Question]
  /** The card had no use for Escape. */
  | ["escape"]
  | ["halt", Halt];

export type Input =
  /** The first input, which is answered with the whole picture. */
  | ["size", width: number, height: number, pixelRatio: number]
  | ["event", Id, type: string, fields: Record<string, unknown>, Mark?]
  | ["edit", Id, Edit | Value, Mark, fields: Record<string, unknown>]
  | ["caret", Id, Caret]
  | ["focus", Id, Mark]
  | ["scroll", Id, left: number, top: number]
  | ["saw", Id, key: number, seen: unknown];

/** From the frame to the page around it, on their port. The page sends the text of `{"ops": …}` messages. */
export type Report =
  | { input: Input }
  | { answer: unknown }
  /** It has finished with the oldest message. */
  | { applied: true }
  /** It is about to wait for a drawing, or has seen one. `weight` is how hard the card is to draw. */
  | { drawing: boolean; weight: number }
  | { halt: Halt }
  | { wheel: WheelEventInit }
  | { pressed: true }
  | { escape: true };
