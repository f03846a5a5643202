import "./todo.css";

import { ListChecks } from "lucide-react";

import { type Dialect, useBoard } from "../board/board";
import type { Item } from "../board/columns";
import { Announcement, Items } from "../board/Items";
import { Settings } from "../board/Settings";
import { useStored } from "../board/stored";
import type { CardProps, Kind } from "../kind";
import { t } from "./strings";

const TODO: Dialect = {
  parse: (state) => [{ name: "", items: state ? (JSON.parse(state) as { items: Item[] }).items : [] }],
  tools: { add: "todo_add", set: "todo_set", move: "todo_set", remove: "todo_remove" },
};

const countDone = (items: Item[]) => items.filter(({ done }) => done).length;
const progress = (items: Item[]) => (items.length > 0 ? t.progress(countDone(items), items.length) : t.empty);

function Body({ card }: CardProps) {
  const board = useBoard(card, TODO);
  const [column] = board.columns;
  if (!column) return null;
  return (
    <div ref={board.root} className="todo">
      <div className="todo-progress row small muted">
        {progress(column.items)}
        <span className="grow">
          <span style={{ width: `${(100 * countDone(column.items)) / Math.max(1, column.items.length)}%` }} />
        </span>
      </div>
      <Items board={board} column={column} />
      <Announcement board={board} />
    </div>
  );
}

function Summary({ card }: CardProps) {
  const items = useStored(card, TODO.parse).columns?.[0]?.items;
  return items && progress(items);
}

export const todo: Kind = {
  name: "todo",
  icon: ListChecks,
  hue: "green",
  size: { width: 320, height: 280 },
  words: t,
  Body,
  Summary,
  Settings,
};
