// A plugin for OpenCode 1 and its forks: it reports what the agent is doing.
import { spawnSync } from "node:child_process";

// A subagent has a session of its own, whose end is not the end of the turn.
const subagents = new Set();

function tell(event, report) {
  spawnSync("/run/quiver/bin/quiver", ["hook", event], { input: JSON.stringify(report) });
}

export const QuiverStatus = async () => ({
  "chat.message": async (_, { parts }) => tell("chat.message", { prompt: parts.filter((part) => part.text) }),
  "tool.execute.after": async ({ tool, args }) => tell("tool.execute.after", { tool, input: args }),
  event: async ({ event: { type, properties } }) => {
    if (type === "session.created" && properties.info?.parentID) subagents.add(properties.info.id);
    const isOwn = !subagents.has(properties?.sessionID);
    if (/^(permission|question)\./.test(type) || (isOwn && /^session\.(status|idle)$/.test(type))) {
      tell(type, { ...properties, session: isOwn ? properties.sessionID : undefined });
    }
  },
});
