import { Search } from "lucide-react";
import { Fragment, type KeyboardEvent, useEffect, useState } from "react";
import { flushSync } from "react-dom";

import { Dialog, isComposing, Keys } from "../controls";
import { type Command, usePalette } from "./commands";
import { t } from "./strings";

const ROWS = 200;
const close = () => usePalette.setState(null, true);

/** The commands that have every word, those whose title starts with the query first. */
function matching(commands: Command[], query: string): Command[] {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return commands;
  const rank = ({ title }: Command) => {
    const lower = title.toLowerCase();
    return lower === wanted ? 0 : lower.startsWith(wanted) ? 1 : lower.includes(wanted) ? 2 : 3;
  };
  const text = ({ title, hint = "", group = "" }: Command) => `${title} ${hint} ${group}`.toLowerCase();
  return commands
    .filter((command) => wanted.split(/\s+/).every((word) => text(command).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

export function Palette() {
  const palette = usePalette();
  return palette && <Choices prompt={palette.prompt ?? t.searchPrompt} commands={palette.commands} />;
}

function Choices({ prompt, commands }: { prompt: string; commands: Command[] }) {
  const [query, setQuery] = useState("");
  const [at, setAt] = useState(0);
  const rows = matching(commands, query).slice(0, ROWS);
  const chosen = rows[at];
  useEffect(() => {
    document.getElementById(`command-${at}`)?.scrollIntoView({ block: "nearest" });
  }, [at, query]);

  function run(command: Command) {
    flushSync(close);
    command.run();
  }

  function steer(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: rows.length - 1 }[event.key];
    if (isComposing(event.nativeEvent) || !chosen) return;
    if (step !== undefined) setAt((at + step) % rows.length);
    else if (event.key === "Enter") run(chosen);
    else return;
    event.preventDefault();
  }

  return (
    <Dialog bare title={prompt} className="palette" onClose={close}>
      <div className="palette-search row">
        <Search />
        <input
          data-autofocus
          className="grow"
          role="combobox"
          aria-label={prompt}
          aria-expanded={rows.length > 0}
          aria-controls="commands"
          aria-activedescendant={chosen && `command-${at}`}
          placeholder={prompt}
          spellCheck={false}
          value={query}
          onKeyDown={steer}
          onChange={(event) => {
            setQuery(event.target.value);
            setAt(0);
          }}
        />
        <Keys keys="escape" />
      </div>
      {rows.length === 0 && <p className="empty">{t.noMatch}</p>}
      <div
        id="commands"
        className="palette-list"
        role="listbox"
        aria-label={prompt}
        hidden={rows.length === 0}
      >
        {rows.map((row, index) => (
          <Fragment key={index}>
            {!query && row.group && row.group !== rows[index - 1]?.group && (
              <div className="palette-group" aria-hidden>
                {row.group}
              </div>
            )}
            <div
              id={`command-${index}`}
              className="menu-item"
              role="option"
              aria-selected={index === at}
              onPointerMove={() => setAt(index)}
              onClick={() => run(row)}
            >
              {row.icon && <row.icon />}
              <span className="grow truncate">
                {row.title} <span className="muted">{row.hint}</span>
              </span>
              {row.keys && <Keys keys={row.keys} />}
            </div>
          </Fragment>
        ))}
      </div>
      {chosen?.detail && (
        <div className="palette-detail" role="status">
          {chosen.detail}
        </div>
      )}
    </Dialog>
  );
}
