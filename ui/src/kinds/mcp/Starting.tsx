import { useState } from "react";

import { Notice, Visible } from "../../controls";
import { currentCards, useCards } from "../../shell/view";
import { t } from "./strings";

/** The cause of a failure is at the end of the output. */
export const lastLines = (text: string) => text.trimEnd().split("\n").slice(-4).join("\n");

const show = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

/** The server that is being added, from when its card is there until it is ready. */
export function Starting() {
  const [before] = useState(() => new Set(currentCards().map(({ id }) => id)));
  const card = useCards().find(
    ({ id, kind, state }) => kind === "mcp" && state === "starting" && !before.has(id),
  );
  return (
    <div className="live-notices" role="status">
      {card && (
        <div ref={show}>
          <Notice tone="accent">
            {t.starting}
            <pre className="muted">
              <Visible text={lastLines(card.stderr)} />
            </pre>
          </Notice>
        </div>
      )}
    </div>
  );
}
