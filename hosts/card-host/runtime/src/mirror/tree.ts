// Keeps each view's document like the card's. Changes are noted as they happen, and sent together at a turn's end.

import * as hidden from "happy-dom/lib/PropertySymbol.js";

import { BUDGET, type Id, type Op } from "../../../../../ui/src/mirror/messages";
import { isSheet, looseSheets, onSheetChange, sheetOf } from "../dom/sheets";
import { inside, onChange, outer } from "../dom/window";
import { host } from "../host";
import { addressFor, assetOps, cssFor } from "./assets";

/** A node, as the views have it. */
interface Shadow {
  id: Id;
  node: Node;
  parent?: Shadow;
  children: Shadow[];
}

/** A message holds about this many characters, so that a view can take turns with other things. */
const MESSAGE_CHARACTERS = 64 << 10;
const SVG = "http://www.w3.org/2000/svg";
const UNSEEN = new Set(["script", "noscript", "template", "meta", "base"]);

/** By node's symbol and not in a map, so that a proxy and what is behind it are one. */
const SHADOW = Symbol();
const shadows = new Map<Id, Shadow>();
const shadowOf = (node: Node) => inside<Shadow | undefined>(node)[SHADOW];
let lastId = 0;

const changed = new Set<Shadow>();
const changedAttributes = new Map<Shadow, Set<string>>();
let queued: [Node, (id: Id) => Op | undefined][] = [];

/** Each gives the operations for what a node has beside its attributes and children. */
export const describers: ((node: Element, id: Id) => Op[])[] = [];
export const idOf = (node: Node | null | undefined) => (node && shadowOf(node)?.id) ?? 0;
export const nodeOf = (id: Id) => shadows.get(id)?.node as HTMLElement | undefined;
export const hasChanges = () => changed.size + changedAttributes.size + queued.length > 0;

/** Sends an operation after the changes so far, if the node is in the views by then. */
export function queue(node: Node, make: (id: Id) => Op | undefined) {
  if (shadows.size) queued.push([node, make]);
}

function note(node: Node, attribute: string | null = null) {
  const shadow = shadowOf(node);
  if (!shadow) return;
  if (attribute === null) changed.add(shadow);
  else changedAttributes.set(shadow, (changedAttributes.get(shadow) ?? new Set<string>()).add(attribute));
  // A link is drawn only while it is to a style sheet.
  if (attribute === "rel" && node.parentNode) note(node.parentNode);
}

onChange(note);
onSheetChange(note);

function childrenOf(node: Node): Node[] {
  if (isSheet(node)) return [];
  const children = (inside<Node[]>(node)[hidden.nodeArray] ?? []).filter((child) => {
    if (child.nodeType !== 1) return child.nodeType === 3;
    const { localName } = child as Element;
    return localName === "link" ? isSheet(child) : !UNSEEN.has(localName);
  });
  return node === document.documentElement ? [...children, ...looseSheets()] : children;
}

function attributeOp({ id, node }: Shadow, name: string, value: string | null): Op {
  if (value === null) return ["attribute", id, name, null];
  if (name === "style") return ["attribute", id, name, cssFor(value, host.entry)];
  const { localName } = node as Element;
  const isImage = localName === "img" ? name === "src" : localName === "image" && name.endsWith("href");
  return ["attribute", id, name, isImage ? addressFor(value, host.entry) : value];
}

function cssOp({ id, node }: Shadow): Op {
  const base = node instanceof HTMLLinkElement ? node.href : host.entry;
  return ["css", id, cssFor(String(sheetOf(node as Element)), base)];
}

/** Operations that build the tree, and those that need it to be in the document. */
class Batch {
  readonly first: Op[] = [];
  readonly then: Op[] = [];

  /** The node and all below it that the views do not have yet, or with `isWhole` all below it. */
  describe(node: Node, isWhole = false): Shadow {
    let shadow = shadowOf(node);
    if (shadow && !isWhole) return shadow;
    if (!shadow) {
      shadow = inside<Shadow>(node)[SHADOW] = { id: ++lastId, node: outer(node), children: [] };
      shadows.set(shadow.id, shadow);
    }
    const { id } = shadow;
    if (node.nodeType === 3) {
      this.first.push(["text", id, (node as Text).data]);
      return shadow;
    }
    const element = node as Element;
    this.first.push([
      "element",
      id,
      isSheet(node) ? "style" : element.localName,
      element.namespaceURI === SVG,
    ]);
    for (const { name, value } of element.attributes) this.first.push(attributeOp(shadow, name, value));
    if (isSheet(node)) this.first.push(cssOp(shadow));
    // Until a flush has dropped what is gone, a tree that replaces another counts twice.
    this.adopt(shadow, shadows.size > 2 * BUDGET.nodes ? [] : childrenOf(node), isWhole);
    if (shadow.children.length) this.first.push(["put", id, 0, shadow.children.map((child) => child.id)]);
    for (const describer of describers) this.then.push(...describer(element, id));
    return shadow;
  }

  adopt(parent: Shadow, nodes: Node[], isWhole = false) {
    parent.children = nodes.map((node) => this.describe(node, isWhole));
    for (const child of parent.children) child.parent = parent;
  }

  /** Puts in the stretch of children that is not as it was. `kept` are those that have stayed. */
  arrange(parent: Shadow, kept: Shadow[], nodes: Node[]) {
    this.adopt(parent, nodes);
    const now = parent.children;
    let [start, end] = [0, 0];
    while (start < kept.length && kept[start] === now[start]) start++;
    while (start + end < kept.length && kept.at(-1 - end) === now.at(-1 - end)) end++;
    const ids = now.slice(start, now.length - end).map((child) => child.id);
    if (ids.length) this.first.push(["put", parent.id, now[now.length - end]?.id ?? 0, ids]);
  }
}

function forget(shadow: Shadow, ids: Id[]) {
  ids.push(shadow.id);
  shadows.delete(shadow.id);
  inside(shadow.node)[SHADOW] = undefined;
  for (const child of shadow.children) if (child.parent === shadow) forget(child, ids);
}

export function send(view: number, ops: Op[]) {
  let parts: string[] = [];
  let length = 0;
  for (const [index, op] of ops.entries()) {
    const json = JSON.stringify(op);
    parts.push(json);
    length += json.length;
    if (length < MESSAGE_CHARACTERS && index < ops.length - 1) continue;
    host.draw(view, `[${parts.join()}]`);
    [parts, length] = [[], 0];
  }
}

function finish(view: number, ops: Op[]) {
  const isOver = shadows.size > BUDGET.nodes;
  send(view, isOver ? [["halt", "nodes"]] : ops);
  if (isOver) stop();
}

/** Sends all views the changes so far. */
export function flush() {
  if (!hasChanges()) return;
  const [batch, taken] = [new Batch(), [] as Shadow[]];
  const parents: [Shadow, Shadow[], Node[]][] = [];
  // Every child leaves its old parent before any joins a new one, or two could be inside each other on the way.
  for (const shadow of changed) {
    if (!shadow.node.isConnected || shadow.node.nodeType === 3) continue;
    const nodes = childrenOf(shadow.node);
    const staying = new Set(nodes.map(shadowOf));
    for (const child of shadow.children) if (!staying.has(child)) taken.push(child);
    parents.push([shadow, shadow.children.filter((child) => staying.has(child)), nodes]);
  }
  for (const child of taken) child.parent = undefined;
  if (taken.length) batch.first.push(["take", taken.map((child) => child.id)]);
  for (const parent of parents) batch.arrange(...parent);
  const gone: Id[] = [];
  for (const shadow of taken) if (!shadow.parent) forget(shadow, gone);
  // First, so that a frame never holds both the old and the new.
  if (gone.length) batch.first.unshift(["drop", gone]);
  for (const shadow of changed) {
    const { id, node } = shadow;
    if (!shadows.has(id)) continue;
    if (node.nodeType === 3) batch.first.push(["text", id, (node as Text).data]);
    else if (isSheet(node)) batch.first.push(cssOp(shadow));
  }
  for (const [shadow, names] of changedAttributes)
    for (const name of names)
      batch.first.push(attributeOp(shadow, name, (shadow.node as Element).getAttribute(name)));
  const later = queued.flatMap(([node, make]) => {
    const op = idOf(node) ? make(idOf(node)) : undefined;
    return op ? [op] : [];
  });
  changed.clear();
  changedAttributes.clear();
  queued = [];
  finish(0, [...assetOps(false), ...batch.first, ...batch.then, ...later]);
}

/** Sends one view the whole document. */
export function snapshot(view: number) {
  flush();
  const batch = new Batch();
  const { id } = batch.describe(document.documentElement, true);
  finish(view, [...assetOps(true), ...batch.first, ["root", id], ...batch.then]);
}

/** With no view, nothing is kept for one. */
export function stop() {
  for (const { node } of shadows.values()) inside(node)[SHADOW] = undefined;
  for (const all of [shadows, changed, changedAttributes]) all.clear();
  queued = [];
}
