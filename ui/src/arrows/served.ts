// Whose tools an arrow gives. This follows `connect` in policy/src/edit.rs, which has the last word.

import type { ArrowView, CardView } from "../client/wire";

const isGuest = (card: CardView) => card.kind === "card";

/** Agents see a stranger's tools behind the name of the server or the package. */
function prefix(card: CardView): string {
  return isGuest(card) ? `${card.package?.name.replaceAll("-", "_")}_` : `${card.name}__`;
}

export function served({ gift }: ArrowView, from: CardView, to: CardView) {
  const hasCalls = gift === "tools" || gift === "messages";
  const [guests, others] = [[from, to].filter(isGuest), [from, to].filter((end) => !isGuest(end))];
  // A community card uses the card at the other end, and only an agent uses it in return.
  const usesAgents = guests[0]?.grants.some((id) => id === "agents.prompt" || id === "agents.output");
  const both = others[0]?.kind === "agent" ? [...guests, ...(usesAgents ? others : [])] : others;
  const givers = !hasCalls ? [] : guests.length > 0 ? both : [to];
  const isOwn = (card: CardView, tool: string) => !tool.startsWith(prefix(card));
  return {
    hasCalls,
    /** By the names that an arrow's terms have. */
    tools: givers.flatMap((card) =>
      card.tools.map((tool) => (isOwn(card, tool) ? tool : tool.slice(prefix(card).length))),
    ),
    /** That a stranger's tool only reads is its own claim. */
    canBeReadOnly:
      gift === "folder" ||
      to.credential !== null ||
      (givers.length > 0 &&
        givers.every((card) => !isGuest(card) && card.tools.every((tool) => isOwn(card, tool)))),
  };
}
