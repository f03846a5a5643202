// A site that stands for one Unix socket.

import { Warnings } from "../../client/confirmed";
import { useAnswer } from "../../client/hooks";
import { ask, ref } from "../../client/kernel";
import type { CardView } from "../../client/wire";
import { strings } from "../../i18n";
import { Chips } from "../parts/Chips";

export const socketWords = strings({
  en: { inside: "Inside a card, it is at:", hint: "Or the full path of one Unix socket." },
  ru: { inside: "Внутри карточки он находится здесь:", hint: "Или полный путь к одному Unix-сокету." },
  zh: { inside: "在卡片内部，它位于：", hint: "也可以填写一个 Unix 套接字的完整路径。" },
});

/** What the kernel says of a socket or of commands. */
export async function outsideWarnings(card: CardView | undefined): Promise<string[]> {
  const isOutside = card?.kind === "command" || (card?.kind === "site" && card.settings.socket);
  return card && isOutside ? (await ask({ Reach: ref(card) }, "Reach")).warnings : [];
}

export function Socket({ card }: { card: CardView }) {
  const path = card.settings.socket ?? "";
  const { value = [] } = useAnswer(() => outsideWarnings(card), [card]);
  return (
    <div className="stack tight">
      <Chips items={[path]} />
      <Warnings warnings={value} />
      <p className="small muted">{socketWords.inside}</p>
      <Chips items={[`/run/quiver/sockets/${card.name}/${path.split("/").at(-1)}`]} />
    </div>
  );
}
