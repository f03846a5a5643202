import { ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";

import { useAnswer } from "../../client/hooks";
import { ask, ref } from "../../client/kernel";
import type { ToolView } from "../../client/wire";
import { Badge, Button, Notice, Reason, Section, Visible } from "../../controls";
import { spread } from "../../diff/spread";
import type { BodyProps } from "../kind";
import { t } from "./strings";

/** A server may have a thousand tools. They are drawn this many at a time. */
const PAGE = 50;
const WORTH_A_FILTER = 12;

function describe({ definition }: ToolView): string {
  try {
    return String((JSON.parse(definition) as { description?: unknown }).description ?? "");
  } catch {
    return "";
  }
}

/** The pinned tools, which are the ones that agents see. */
export function Tools({ card: { workspace, name, revision }, expanded }: BodyProps) {
  const { value: tools, error } = useAnswer(async () => {
    void revision;
    const tools = await ask({ Tools: ref({ workspace, name }) }, "Tools");
    return tools.map((tool) => ({ ...tool, description: describe(tool) }));
  }, [workspace, name, revision]);
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(PAGE);
  const found = useMemo(
    () =>
      (tools ?? []).filter((tool) =>
        `${tool.public_name} ${tool.description}`.toLowerCase().includes(filter),
      ),
    [tools, filter],
  );
  if (!tools) return error && <Reason text={error.message} />;
  const prefix = (
    <code className="inline-code" data-tip={t.prefix}>
      {name}__*
    </code>
  );
  return (
    <Section title={t.tools(tools.length)} action={prefix}>
      {tools.length >= WORTH_A_FILTER && (
        <input
          type="search"
          className="input"
          aria-label={t.filter}
          placeholder={t.filter}
          onChange={(event) => setFilter(event.target.value.trim().toLowerCase())}
        />
      )}
      <div>
        {found.slice(0, most).map((tool) => (
          <Tool key={tool.name} tool={tool} isRoomy={expanded} />
        ))}
      </div>
      {found.length > most && (
        <Button small onClick={() => setMost(most + PAGE)}>
          {t.more(Math.min(PAGE, found.length - most))}
        </Button>
      )}
    </Section>
  );
}

function Tool({ tool, isRoomy }: { tool: ToolView & { description: string }; isRoomy: boolean }) {
  const [isOpen, setOpen] = useState(false);
  const description = tool.description || t.noDescription;
  return (
    <details className="mcp-tool" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="row">
          <ChevronRight />
          <code className="grow">
            <Visible text={tool.name} />
          </code>
          {tool.held && <Badge tone="warn">{t.held}</Badge>}
        </span>
        {!isOpen && (
          <span className={`mcp-gist small muted ${isRoomy ? "" : "truncate"}`}>
            <Visible text={description.length > 400 ? `${description.slice(0, 400)}…` : description} />
          </span>
        )}
      </summary>
      {isOpen && (
        <div className="stack tight small">
          {tool.held && <Notice tone="warn">{t.heldHint}</Notice>}
          <p>
            <Visible text={description} />
          </p>
          <Section title={t.definition} action={<code className="muted">{tool.public_name}</code>}>
            <pre className="code-block">
              <Visible text={spread(tool.definition)} />
            </pre>
          </Section>
        </div>
      )}
    </details>
  );
}
