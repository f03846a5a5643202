import "./kanban.css";

import { SquareKanban } from "lucide-react";

import { type Dialect, useBoard } from "../board/board";
import type { Column as Stored } from "../board/columns";
import { Announcement } from "../board/Items";
import { Settings } from "../board/Settings";
import { useStored } from "../board/stored";
import type { CardProps, Kind } from "../kind";
import { Prose } from "../parts/Prose";
import { Column, NewColumn } from "./Columns";
import { t } from "./strings";

/** A board that was never changed has no stored state. These are the columns that its tools then see. */
const AT_FIRST = ["To do", "Doing", "Done"].map((name) => ({ name, items: [] }));

const KANBAN: Dialect = {
  parse: (state) => (state ? (JSON.parse(state) as { columns: Stored[] }).columns : AT_FIRST),
  tools: { add: "kanban_add", set: "kanban_set", move: "kanban_move", remove: "kanban_remove" },
};

function Body({ card }: CardProps) {
  const board = useBoard(card, KANBAN);
  if (board.columns.length === 0) return null;
  return (
    <div ref={board.root} className="kanban">
      {board.columns.map((column, at) => (
        <Column key={column.key} {...{ board, column, at }} />
      ))}
      <NewColumn board={board} />
      <Announcement board={board} />
    </div>
  );
}

function Summary({ card }: CardProps) {
  const { columns = [] } = useStored(card, KANBAN.parse);
  return <Prose text={columns.map(({ name, items }) => `${name} ${items.length}`).join(" · ")} />;
}

export const kanban: Kind = {
  name: "kanban",
  icon: SquareKanban,
  hue: "pink",
  size: { width: 620, height: 340 },
  words: t,
  Body,
  Summary,
  Settings,
};
