import "./board.css";

import { ArrowDown, ArrowRight, ArrowUp, Ellipsis, Pencil, Plus, Trash2 } from "lucide-react";
import { type KeyboardEvent, useId, useRef } from "react";

import { useDraft } from "../../client/hooks";
import { IconButton, openMenu } from "../../controls";
import { Prose } from "../parts/Prose";
import type { Board } from "./board";
import type { Item, Keyed } from "./columns";
import { gapAt, type Spot, startDrag } from "./drag";
import { t } from "./strings";
import { TextBox } from "./TextBox";

interface ColumnProps {
  board: Board;
  column: Keyed;
}

/** Steps across and down. */
export const ARROW_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** A column's items, and the box that adds one. */
export function Items({ board, column }: ColumnProps) {
  return (
    <>
      <ul className="board-items plain-list" aria-label={column.name || undefined}>
        {column.items.map((item, at) => (
          <Row key={item.id} {...{ board, column, item, at }} />
        ))}
      </ul>
      <Add board={board} column={column} />
    </>
  );
}

function Add({ board, column }: ColumnProps) {
  const [draft, setDraft] = useDraft(`${board.card.id}.add.${column.key}`);
  const box = useRef<HTMLLabelElement>(null);
  async function add() {
    const text = draft?.trim();
    if (!text) return;
    setDraft(null);
    const isAdded = await board.add(text, column);
    const area = box.current?.querySelector("textarea");
    // What could not be added comes back, before whatever has been typed since.
    if (!isAdded) setDraft([text, area?.value].filter(Boolean).join("\n"));
    else if (area === document.activeElement) requestAnimationFrame(() => reveal(box.current));
  }
  return (
    <label ref={box} className="board-add">
      <Plus />
      <TextBox
        label={column.name ? t.addTo(column.name) : t.add}
        placeholder={t.add}
        value={draft ?? ""}
        onChange={setDraft}
        onEnter={add}
      />
    </label>
  );
}

/** Scrolls the card's body, and nothing around it. */
function reveal(element: HTMLElement | null) {
  const body = element?.closest(".frame-body");
  if (element && body)
    body.scrollTop = Math.max(
      body.scrollTop,
      element.offsetTop + element.offsetHeight + 8 - body.clientHeight,
    );
}

function spotFor(board: Board, item: Item, x: number, y: number): Spot | undefined {
  const lists = [...(board.root.current?.querySelectorAll(".board-items") ?? [])];
  const across = Math.max(
    0,
    lists.findLastIndex((list) => list.getBoundingClientRect().left < x),
  );
  const [list, column] = [lists[across], board.columns[across]];
  if (!list || !column) return;
  const rows = [...list.querySelectorAll<HTMLElement>("[data-item]")];
  const { index, line } = gapAt(rows, list, "y", y);
  const position = rows.slice(0, index).filter((row) => row.dataset.item !== String(item.id)).length;
  return { line, drop: () => board.move(item, column, position) };
}

function Row({ board, column, item, at }: ColumnProps & { item: Item; at: number }) {
  const words = useId();
  const { id, text, done } = item;
  const edit = board.edits.find((edit) => edit.item.id === id);
  const tabIndex = board.current === id ? 0 : -1;
  const startEdit = () => board.setEdit(id, { item, column: column.key, at, text });
  const remove = () => board.remove(item, column, at);

  function onKeyDown(event: KeyboardEvent) {
    const step = ARROW_KEYS[event.key];
    if (step) {
      const [across, down] = step;
      const here = board.columns.indexOf(column);
      const ahead =
        across === 0
          ? [column]
          : across > 0
            ? board.columns.slice(here + 1)
            : board.columns.slice(0, here).reverse();
      const filled = ahead.find(({ items }) => items.length > 0)?.items ?? [];
      const next = filled[Math.max(0, Math.min(at + down, filled.length - 1))];
      if (event.altKey && ahead[0]) board.move(item, ahead[0], at + down);
      else if (next) board.focusItem(next.id);
    } else if (event.key === "Delete" || event.key === "Backspace") void remove();
    else if (event.key === " " && done !== undefined && (event.target as Element).id === words)
      board.tick(id, !done);
    else return;
    event.preventDefault();
  }

  function showMenu(anchor: Parameters<typeof openMenu>[0]) {
    const steps = [
      { title: t.up, icon: ArrowUp, keys: "alt+↑", to: at - 1 },
      { title: t.down, icon: ArrowDown, keys: "alt+↓", to: at + 1 },
    ].filter(({ to }) => column.items[to]);
    const others = board.columns.filter((other) => other !== column);
    openMenu(
      anchor,
      t.itemMenu,
      [
        { title: t.edit, icon: Pencil, keys: "enter", run: startEdit },
        ...steps.map(({ to, ...step }) => ({ ...step, run: () => board.move(item, column, to) })),
      ],
      others.map((other) => ({
        title: t.moveTo(other.name),
        icon: ArrowRight,
        run: () => board.move(item, other, Infinity),
      })),
      [{ title: t.remove, icon: Trash2, keys: "delete", danger: true, run: remove }],
    );
  }

  function finish(how: "entered" | "left" | "escaped") {
    if (how === "escaped") board.setEdit(id);
    else if (edit) void board.save(edit, column);
    if (how !== "left") board.focusItem(id);
  }

  return (
    <li
      className="board-item"
      data-item={id}
      data-done={done || undefined}
      onFocus={() => board.setLastFocused(id)}
      onKeyDown={edit ? undefined : onKeyDown}
      onPointerDown={(event) =>
        !edit && startDrag(event, event.currentTarget, (x, y) => spotFor(board, item, x, y))
      }
      onContextMenu={(event) => {
        if (edit) return;
        event.preventDefault();
        showMenu({ x: event.clientX, y: event.clientY });
      }}
    >
      {done !== undefined && (
        <input
          type="checkbox"
          aria-label={text}
          tabIndex={tabIndex}
          checked={done}
          onChange={() => board.tick(id, !done)}
        />
      )}
      {edit ? (
        <div className="grow">
          <TextBox
            label={t.itemText}
            value={edit.text}
            onChange={(text) => board.setEdit(id, { ...edit, text })}
            onEnter={() => finish("entered")}
            onEnd={finish}
          />
          {!board.isStored(id) && <p className="board-orphan small">{t.orphan}</p>}
        </div>
      ) : (
        <>
          <button
            id={words}
            className="board-words grow"
            tabIndex={tabIndex}
            data-autofocus={tabIndex === 0 || undefined}
            onClick={startEdit}
          >
            <Prose text={text} />
          </button>
          <IconButton
            small
            icon={Ellipsis}
            label={t.itemMenu}
            aria-haspopup="menu"
            tabIndex={tabIndex}
            onClick={(event) => showMenu(event.currentTarget)}
          />
        </>
      )}
    </li>
  );
}

export function Announcement({ board }: { board: Board }) {
  return (
    <p className="for-readers" aria-live="polite">
      {board.announcement}
    </p>
  );
}
