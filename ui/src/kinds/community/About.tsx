// What a package is and offers, for the details panel and the review before it is added.

import { ArrowRightFromLine, ArrowRightToLine } from "lucide-react";

import { Section, Visible } from "../../controls";
import { OwnWord } from "./OwnWord";
import { local, type Manifest } from "./manifest";
import { t } from "./strings";

export function About({ manifest: { displayName, version, author, description } }: { manifest: Manifest }) {
  return (
    <OwnWord isBlock>
      <div>
        <strong>
          <Visible text={local(displayName)} />
        </strong>{" "}
        <span className="muted">
          <Visible text={[version, author?.name].filter(Boolean).join(" · ")} />
        </span>
        <p>
          <Visible text={local(description)} />
        </p>
      </div>
    </OwnWord>
  );
}

export function Offers({ manifest: { name, tools, ports } }: { manifest: Manifest }) {
  const sides = [
    [ports.inputs, ArrowRightToLine, t.input],
    [ports.outputs, ArrowRightFromLine, t.output],
  ] as const;
  return (
    <>
      {tools.length > 0 && (
        <Section title={t.tools}>
          {tools.map((tool) => (
            <details key={tool.name} className="community-tool small">
              <summary>
                <code>{`${name.replaceAll("-", "_")}_${tool.name}`.slice(0, 64)}</code>
              </summary>
              <OwnWord isBlock>
                <Visible text={tool.description} />
              </OwnWord>
            </details>
          ))}
        </Section>
      )}
      {ports.inputs.length + ports.outputs.length > 0 && (
        <Section title={t.ports}>
          {sides.map(([side, Icon, words]) =>
            side.map(({ id, label, type }) => (
              <div key={`${words} ${id}`} className="row small">
                <Icon className="muted" role="img" aria-hidden={false} aria-label={words} data-tip={words} />
                <span className="grow">
                  <Visible text={local(label)} />
                </span>
                <code className="muted">{type.replace(/^ns:/, "")}</code>
              </div>
            )),
          )}
        </Section>
      )}
    </>
  );
}
