// An extension for Pi and its forks: it adds Quiver's MCP servers, and reports what the agent is doing.
import { spawnSync } from "node:child_process";
import process from "node:process";

function lastAnswer(messages = []) {
  const parts = messages.findLast((message) => message.role === "assistant")?.content ?? [];
  return parts.map((part) => part.text ?? "").join("");
}

export default function (pi) {
  for (const [name, server] of Object.entries(JSON.parse(process.env.QUIVER_MCP_SERVERS ?? "{}"))) {
    pi.registerMcpServer(name, server);
  }
  let answer = "";
  // The end of a call does not repeat its arguments.
  const inputs = new Map();
  pi.on("tool_execution_start", (event) => void inputs.set(event.toolCallId, event.args));
  const events =
    "session_start before_agent_start agent_start agent_end agent_settled tool_execution_end ui_prompt_start ui_prompt_end";
  for (const name of events.split(" ")) {
    pi.on(name, (event, context) => {
      if (name === "agent_end") answer = lastAnswer(event.messages);
      const { title, aborted, prompt, toolName: tool, toolCallId } = event;
      const deed = { prompt, tool, input: inputs.get(toolCallId) };
      inputs.delete(toolCallId);
      const report = { session: context.sessionManager.getSessionId(), idle: context.isIdle(), answer, title, aborted };
      spawnSync("/run/quiver/bin/quiver", ["hook", name], { input: JSON.stringify({ ...report, ...deed }) });
    });
  }
}
