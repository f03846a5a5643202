import { type KeyboardEvent, useLayoutEffect, useRef } from "react";

import { isComposing } from "../../controls";

interface TextBoxProps {
  label: string;
  placeholder?: string;
  value: string;
  onChange(value: string): void;
  onEnter(): void;
  /** With this it is an edit of something: it takes the keyboard, and leaving it or Escape ends it. */
  onEnd?(how: "left" | "escaped"): void;
}

/** A text area that grows with its text. Shift+Enter breaks the line. */
export function TextBox({ label, placeholder, value, onChange, onEnter, onEnd }: TextBoxProps) {
  const area = useRef<HTMLTextAreaElement>(null);
  const isEdit = onEnd !== undefined;
  useLayoutEffect(() => {
    const [element, focused] = [area.current, document.activeElement];
    // An edit that comes back into view does not take the keyboard from other typing.
    if (!isEdit || !element || focused?.closest("textarea, input:not([type=checkbox]), [contenteditable]"))
      return;
    element.focus({ preventScroll: true });
    element.setSelectionRange(element.value.length, element.value.length);
  }, [isEdit]);

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event.nativeEvent)) return;
    if (event.key === "Enter" && !event.shiftKey) onEnter();
    else if (event.key === "Escape" && onEnd) onEnd("escaped");
    else return;
    event.preventDefault();
  }

  return (
    <span className="board-box" data-value={value}>
      <textarea
        ref={area}
        rows={1}
        aria-label={label}
        placeholder={placeholder}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={onKeyDown}
        onBlur={(event) => document.activeElement !== event.target && onEnd?.("left")}
      />
    </span>
  );
}
