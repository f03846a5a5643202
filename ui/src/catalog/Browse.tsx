// Searching the three catalogs, and syncing them.

import type { XYPosition } from "@xyflow/react";
import { BadgeCheck, Import, RefreshCw, SearchX, Settings2, Store } from "lucide-react";
import { useState } from "react";

import { chooseTarget } from "../arrows/actions";
import { useAnswer, useSettled } from "../client/hooks";
import { run } from "../client/kernel";
import { Progress, useTask } from "../client/Task";
import type { CardView } from "../client/wire";
import { Badge, Button, Choice, Dialog, Empty, Failure, Visible } from "../controls";
import { clock } from "../i18n";
import { kindOf } from "../kinds";
import { addCard, freeName } from "../kinds/AddCard";
import { KindIcon } from "../kinds/KindIcon";
import { currentCards } from "../shell/view";
import { openImport } from "./open";
import { type CatalogName, Sources, type State } from "./Sources";
import { t } from "./strings";
import { refreshStandings } from "./Verified";

const KINDS = { mcp: "mcp", skills: "skill", cards: "card" } as const;
const HITS = 50;
/** Each search is a process, so one waits for a pause in the typing. */
const PAUSE_MS = 100;

interface Hit {
  id: string;
  name: string;
  title: string;
  description: string;
  version: string;
  source: string;
  installs: number | null;
  status: string;
}

/** A name that can stand before a tool's. "mcp" and "server" say nothing. */
function nameFor(catalog: CatalogName, { id, name }: Hit): string {
  const parts = (catalog === "mcp" ? id : name).toLowerCase().split("/").reverse();
  const words = parts.map((part) => part.split(/[^a-z0-9]+/).filter((word) => !/^(mcp|server|)$/.test(word)));
  const stem = (words[0]?.length ? words[0] : words[1]?.slice(-1))?.join("-").replace(/^[^a-z]+/, "");
  return freeName(stem?.slice(0, 20).replace(/-$/, "") || KINDS[catalog]);
}

function offerAgents(card: CardView) {
  const agents = currentCards().filter(({ kind }) => kind === "agent");
  if (agents.length > 0) chooseTarget(card, agents);
}

export function Browse({ at, onClose }: { at?: XYPosition; onClose(): void }) {
  const [catalog, setCatalog] = useState<CatalogName>("mcp");
  const [text, setText] = useState("");
  const query = useSettled(text, PAUSE_MS);
  const [changes, setChanges] = useState(0);
  const [showsSources, showSources] = useState(false);
  const [sync, setSync] = useState<{ isBusy?: boolean; error?: Error }>({});
  const { watch, news } = useTask();
  const states = useAnswer(() => (void changes, run<State[]>(["catalog", "status"])), [changes]);
  const found = useAnswer(async () => {
    void changes;
    return { catalog, hits: await run<Hit[]>(["search", `--limit=${HITS}`, "--", catalog, query]) };
  }, [catalog, query, changes]);
  const state = states.value?.find((state) => state.catalog === catalog);
  const hits = found.value?.catalog === catalog ? found.value.hits : undefined;

  function changed() {
    setChanges((count) => count + 1);
    refreshStandings();
  }

  async function startSync() {
    if (sync.isBusy) return;
    setSync({ isBusy: true });
    await run(["catalog", "sync", catalog], { watch }).then(
      () => setSync({}),
      (error: Error) => setSync({ error }),
    );
    changed();
  }

  function install(hit: Hit) {
    const onAdded = (card: CardView) => {
      onClose();
      offerAgents(card);
    };
    const preset = { name: nameFor(catalog, hit), source: hit.id, isListed: catalog !== "skills", onAdded };
    addCard(kindOf(KINDS[catalog]), at, preset);
  }

  const syncButton = (words: string, variant?: "primary") => (
    <Button variant={variant} icon={RefreshCw} aria-disabled={sync.isBusy} onClick={startSync}>
      {sync.isBusy ? t.syncing : words}
    </Button>
  );
  return (
    <Dialog title={t.catalog} className="catalog" onClose={onClose}>
      <div className="catalog-top stack">
        <Choice
          label={t.catalog}
          value={catalog}
          options={(["mcp", "skills", "cards"] as const).map((name) => [name, t.catalogs[name]])}
          onChange={setCatalog}
        />
        <input
          className="input"
          aria-label={t.search}
          placeholder={t.search}
          value={text}
          maxLength={200}
          spellCheck={false}
          data-autofocus
          onChange={(event) => setText(event.target.value)}
        />
      </div>
      <div className="catalog-body stack">
        {showsSources && state && <Sources key={catalog} state={state} onChange={changed} />}
        <Progress news={news} />
        <Failure text={(sync.error ?? found.error ?? states.error)?.message} />
        {state?.entries === 0 ? (
          <Empty icon={Store} title={t.empty}>
            {state.source ? <Visible text={t.syncFrom(state.source)} /> : t.noSource}
            {state.source && syncButton(t.download, "primary")}
          </Empty>
        ) : hits?.length === 0 ? (
          <Empty icon={SearchX} title={t.nothing} />
        ) : (
          <ul className="plain-list" aria-label={t.results}>
            {hits?.map((hit) => (
              <Result key={hit.id} catalog={catalog} hit={hit} onInstall={() => install(hit)} />
            ))}
          </ul>
        )}
      </div>
      <div className="dialog-foot row">
        <span className="grow muted small">
          {state && t.entries(state.entries)}
          {state?.interrupted ? ` · ${t.inPart}` : state?.synced && ` · ${t.synced(clock(state.synced))}`}
        </span>
        {catalog === "mcp" && (
          <Button variant="ghost" icon={Import} onClick={() => (onClose(), openImport())}>
            {t.importShort}
          </Button>
        )}
        <Button
          variant="ghost"
          icon={Settings2}
          aria-expanded={showsSources}
          onClick={() => showSources(!showsSources)}
        >
          {t.sources}
        </Button>
        {state?.source && state.entries > 0 && syncButton(t.sync)}
      </div>
    </Dialog>
  );
}

function Result({ catalog, hit, onInstall }: { catalog: CatalogName; hit: Hit; onInstall(): void }) {
  const title = hit.title.split("\n")[0] || hit.name;
  return (
    <li className="catalog-hit">
      <KindIcon kind={KINDS[catalog]} />
      <div className="grow">
        <div className="row">
          <strong className="truncate">
            <Visible text={title} />
          </strong>
          <span className="muted small truncate">
            <Visible text={hit.installs === null ? hit.version : t.installs(hit.installs)} />
          </span>
          {hit.status === "deprecated" && <Badge tone="warn">{t.deprecated}</Badge>}
          {catalog === "cards" && (
            <Badge tone="good" icon={BadgeCheck}>
              {t.verifiedBy(hit.source)}
            </Badge>
          )}
        </div>
        {title !== hit.id && (
          <code className="muted">
            <Visible text={hit.id} />
          </code>
        )}
        <p className="catalog-about small">
          <Visible text={hit.description.slice(0, 400)} />
        </p>
      </div>
      <Button small aria-label={`${t.add} ${hit.id}`} onClick={onInstall}>
        {t.add}
      </Button>
    </li>
  );
}
