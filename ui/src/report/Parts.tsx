import { t as audit } from "../audit/strings";
import { Badge, Notice, Said, Section, Visible } from "../controls";
import { clock, number, size } from "../i18n";
import { type Account, type Part, PARTS, type Row } from "./account";
import { t, unknown } from "./strings";

/** In one part. The saved page has the rest. */
const ROWS = 200;
const TONES = { logged: "plain", observed: "good", reported: "warn" } as const;

export function Parts({ account }: { account: Account }) {
  const { card, kind, cli, removed, since, until, made, chain } = account;
  return (
    <>
      <p>
        <strong>{card}</strong> · <Visible text={cli ?? kind} /> · {since ? clock(since) : t.start} –{" "}
        {clock(until ?? made)} {removed && <Badge>{t.removed}</Badge>}
      </p>
      <Notice tone={chain.ok ? "good" : "bad"}>
        {chain.ok ? audit.sound(chain.records) : audit.broken(chain.first_bad ?? 0)}
        {chain.problem && (
          <>
            : <Said text={chain.problem} />
          </>
        )}
      </Notice>
      <p className="muted small">{t.meanings}</p>
      <div>
        {PARTS.map((part) => (
          <Fold key={part} account={account} part={part} />
        ))}
      </div>
      <Section title={t.unknown}>
        <ul className="report-unknown">
          {account.unknown.map(({ id, text }) => (
            <li key={id}>{unknown()?.[id] ?? text}</li>
          ))}
        </ul>
      </Section>
    </>
  );
}

function Fold({ account, part }: { account: Account; part: Part }) {
  const items =
    part === "connections"
      ? account.hosts.slice(0, ROWS).map(({ host, connections, sent, received, uncounted }) => (
          <li key={host}>
            <code>
              <Visible text={host} />
            </code>
            <span>
              {t.traffic(number(connections), size(sent), size(received))}
              {uncounted > 0 && t.uncounted(number(uncounted))}
            </span>
          </li>
        ))
      : account[part].slice(0, ROWS).map((row, at) => <Line key={at} row={row} />);
  const count = (part === "connections" ? account.hosts : account[part]).length;
  return (
    <details className="report-part" open={count > 0 && part !== "calls" && part !== "other"}>
      <summary>
        {t.parts[part]} <span className="muted">{number(count)}</span>
      </summary>
      <ol aria-label={t.parts[part]}>{items}</ol>
      {count > ROWS && <p className="muted small">{t.more(number(count - ROWS))}</p>}
    </details>
  );
}

function Line({ row: { seq, time, source, what, text, detail, alarm } }: { row: Row }) {
  return (
    <li>
      <time className="muted small" dateTime={time}>
        {clock(time, true)}
      </time>
      <Badge tone={TONES[source]}>{t.sources[source]}</Badge>
      <div className="grow">
        <strong className={alarm ? "report-alarm" : undefined}>
          <Visible text={what} />
        </strong>{" "}
        <span className="muted small">
          <Visible text={detail} /> #{seq}
        </span>
        {text && (
          <div className="report-text">
            <Visible text={text} />
          </div>
        )}
      </div>
    </li>
  );
}
