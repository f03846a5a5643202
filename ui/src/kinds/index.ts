// Every kind of card, in the order of the toolbar.

import { agent } from "./agent";
import { browser } from "./browser";
import { command } from "./command";
import { community } from "./community";
import { folder } from "./folder";
import type { Kind } from "./kind";
import { kanban } from "./kanban";
import { key } from "./key";
import { mcp } from "./mcp";
import { note } from "./note";
import { site } from "./site";
import { skill } from "./skill";
import { sticky } from "./sticky";
import { terminal } from "./terminal";
import { todo } from "./todo";
import { unknown } from "./unknown";

// prettier-ignore
export const allKinds = (): Kind[] => [
  agent,
  terminal,
  browser,
  mcp,
  skill,
  folder,
  site,
  key,
  command,
  note,
  todo,
  kanban,
  sticky,
  community,
];

export const kindOf = (name: string): Kind => allKinds().find((kind) => kind.name === name) ?? unknown(name);
