import "./text.css";

import { Pencil } from "lucide-react";
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useStore } from "zustand";

import { useIsLive } from "../../client/live";
import { Button, CopyButton, IconButton, isComposing, Notice, Said } from "../../controls";
import { type Caret, Editor } from "./Editor";
import type { SharedText } from "./shared";
import { t } from "./strings";

interface EditableProps {
  shared: SharedText;
  /** The card's. */
  name: string;
  placeholder: string;
  /** The text as it is read. An element's `data-at` says where its part of the text starts. */
  children: ReactNode;
}

/** The place in the text that was clicked: the clicked words are looked for from the start of their block. */
function placeOf(text: string, target: Element): number {
  const block = target.closest<HTMLElement>("[data-at]");
  if (!block) return text.length;
  const [start, selection] = [Number(block.dataset.at), getSelection()];
  const words = selection?.anchorNode;
  const found = words instanceof Text && block.contains(words) ? text.indexOf(words.data, start) : -1;
  return found < 0 ? start : found + (selection?.anchorOffset ?? 0);
}

/** A text that a click turns into its editor, in the same place. */
export function Editable({ shared, name, placeholder, children }: EditableProps) {
  const label = t.text(name);
  const { text, base, failure } = useStore(shared.store);
  const [caret, setCaret] = useState<Caret | null>(null);
  const reader = useRef<HTMLDivElement>(null);
  const scrolled = useRef(0);
  const takesFocus = useRef(false);
  const isLive = useIsLive();

  useLayoutEffect(() => {
    if (!reader.current) return;
    reader.current.scrollTop = scrolled.current * reader.current.scrollHeight;
    if (takesFocus.current) reader.current.focus({ preventScroll: true });
    takesFocus.current = false;
  }, [caret]);

  function editAtPointer({ target, currentTarget, clientY }: MouseEvent) {
    if ((target as Element).closest("button, input") || getSelection()?.isCollapsed === false) return;
    const top = Math.max(0, clientY - currentTarget.getBoundingClientRect().top - 10);
    setCaret({ at: placeOf(text ?? "", target as Element), top });
  }

  const editAtEnd = () => setCaret({ at: Infinity });

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter" && event.target === reader.current && text !== null) editAtEnd();
    else if (event.key === "Escape" && caret && !isComposing(event.nativeEvent)) {
      takesFocus.current = true;
      (event.target as HTMLElement).blur();
    } else return;
    event.preventDefault();
  }

  function leave(fraction: number) {
    scrolled.current = fraction;
    setCaret(null);
  }

  const copy = text && <CopyButton text={text} label={t.copy} />;
  return (
    <div className="text" onKeyDown={onKeyDown}>
      {caret ? (
        <Editor shared={shared} label={label} caret={caret} onLeave={leave} />
      ) : (
        <>
          <div
            ref={reader}
            className="text-reader"
            role="group"
            aria-label={label}
            tabIndex={0}
            data-autofocus
            onClick={text === null ? undefined : editAtPointer}
          >
            {text?.trim() ? children : text !== null && <p className="text-placeholder">{placeholder}</p>}
          </div>
          {text !== null && (
            <IconButton
              small
              className="text-edit"
              icon={Pencil}
              label={t.edit}
              keys="enter"
              onClick={editAtEnd}
            />
          )}
        </>
      )}
      {!isLive && text !== base ? (
        <Notice tone="warn" action={copy}>
          {t.waiting}
        </Notice>
      ) : isLive && failure ? (
        <Notice
          tone="bad"
          action={
            <Button small onClick={() => shared.refresh()}>
              {t.retry}
            </Button>
          }
        >
          <Said text={failure} />
        </Notice>
      ) : (
        caret && <span className="text-status">{text === base ? t.saved : t.saving}</span>
      )}
    </div>
  );
}
