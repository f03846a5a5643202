import { Check, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, useLayoutEffect, useRef } from "react";
import { create } from "zustand";

import { Keys } from "./Layout";
import { Visible } from "./Visible";

export interface MenuItem {
  title: string;
  icon?: LucideIcon;
  keys?: string;
  checked?: boolean;
  danger?: boolean;
  disabled?: boolean;
  /** The title is someone else's, and this says whose. */
  quoted?: string;
  run(): unknown;
}

interface Menu {
  label: string;
  /** A line is drawn between groups. */
  groups: MenuItem[][];
  anchor: DOMRect;
  opener: Element | null;
}

const useMenu = create<Menu | null>(() => null);
const MARGIN = 6;

/** Opens a menu at an element or a point. It is drawn outside the canvas, so it does not zoom. */
export function openMenu(at: Element | { x: number; y: number }, label: string, ...groups: MenuItem[][]) {
  const anchor = at instanceof Element ? at.getBoundingClientRect() : new DOMRect(at.x, at.y - MARGIN);
  const filled = groups.filter((group) => group.length > 0);
  useMenu.setState({ label, groups: filled, anchor, opener: document.activeElement }, true);
}

function close() {
  const opener = useMenu.getState()?.opener;
  useMenu.setState(null, true);
  if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
}

function steer(event: KeyboardEvent<HTMLElement>) {
  event.stopPropagation();
  const items = [...event.currentTarget.querySelectorAll("button")];
  const at = items.findIndex((item) => item === document.activeElement);
  const next = { ArrowDown: (at + 1) % items.length, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[
    event.key
  ];
  if (next !== undefined) items.at(next)?.focus();
  else if (event.key === "Escape" || event.key === "Tab") close();
  else return;
  event.preventDefault();
}

export function Menus() {
  const menu = useMenu();
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!menu || !element.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = element.current;
    const { left, top, bottom } = menu.anchor;
    const fitsBelow = bottom + height + 2 * MARGIN < innerHeight;
    style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - MARGIN))}px`;
    style.top = `${fitsBelow ? bottom + MARGIN : Math.max(MARGIN, top - height - MARGIN)}px`;
    element.current.querySelector("button")?.focus();
  }, [menu]);
  if (!menu) return null;
  return (
    <div
      className="menu-cover"
      role="region"
      aria-label={menu.label}
      onClick={(event) => event.target === event.currentTarget && close()}
      onContextMenu={(event) => {
        event.preventDefault();
        close();
      }}
    >
      <div ref={element} className="menu floating" role="menu" aria-label={menu.label} onKeyDown={steer}>
        {menu.groups.map((group, at) => (
          <div key={at} role="group">
            {group.map((item, at) => (
              <Item key={at} {...item} />
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}

function Item({ title, icon: Icon, keys, checked, danger, disabled, quoted, run }: MenuItem) {
  return (
    <button
      role={checked === undefined ? "menuitem" : "menuitemradio"}
      aria-checked={checked}
      aria-disabled={disabled || undefined}
      className={`menu-item ${danger ? "danger" : ""}`}
      onPointerMove={(event) => event.currentTarget.focus()}
      onClick={() => {
        if (disabled) return;
        close();
        run();
      }}
    >
      {Icon && <Icon />}
      <span className="grow truncate">
        {quoted ? (
          <q>
            <Visible text={title} />
          </q>
        ) : (
          title
        )}
      </span>
      {quoted && <span className="muted small">{quoted}</span>}
      {keys && <Keys keys={keys} />}
      {checked && <Check />}
    </button>
  );
}
