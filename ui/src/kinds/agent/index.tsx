import { Bot } from "lucide-react";

import { agentCommand, AgentFields } from "../../start/AgentForm";
import { modeItem } from "../../team";
import type { Kind } from "../kind";
import { Body } from "./Body";
import { Settings } from "./Settings";
import { t } from "./strings";

export const agent: Kind = {
  name: "agent",
  icon: Bot,
  hue: "violet",
  hasTerminal: true,
  size: { width: 720, height: 500 },
  sizeFor: (card) => (card.unconfined ? { width: 400, height: 240 } : undefined),
  words: t,
  Body,
  Settings,
  menu: (card) => [modeItem(card)],
  add: { Fields: AgentFields, command: agentCommand },
};
