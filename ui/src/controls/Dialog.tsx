import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { create } from "zustand";

import { Button, IconButton } from "./Button";
import { t } from "./strings";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Leaves out the heading, and closes at a click outside. */
  bare?: boolean;
  className?: string;
  children: ReactNode;
}

/** A modal dialog, open while it is drawn. The element with `data-autofocus` gets the focus. */
export function Dialog({ title, onClose, bare, className = "", children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    const first = element?.querySelector<HTMLElement>("[data-autofocus]");
    first?.focus();
    if (first instanceof HTMLInputElement) first.select();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={`dialog ${className}`}
      aria-labelledby={heading}
      onCancel={(event) => {
        if (event.target !== event.currentTarget) return;
        event.preventDefault();
        onClose();
      }}
      onMouseDown={(event) => bare && event.target === event.currentTarget && onClose()}
    >
      <div className={bare ? "for-readers" : "dialog-head row"}>
        <h2 id={heading} className="grow">
          {title}
        </h2>
        {!bare && <IconButton small icon={X} label={t.close} onClick={onClose} />}
      </div>
      {children}
    </dialog>
  );
}

interface Question {
  title: string;
  body: ReactNode;
  /** The words on the button that says yes. */
  action: string;
  /** The focus then starts on Cancel. */
  danger?: boolean;
  /** The words on one more button, for a way on that loses something. */
  other?: string;
}

type Answer = "action" | "other" | "cancel";

const useQuestions = create<(Question & { id: number; answer(answer: Answer): void })[]>(() => []);
let lastQuestion = 0;

export const confirm = async (question: Question) => (await choose(question)) === "action";

export function choose(question: Question): Promise<Answer> {
  return new Promise((resolve) => {
    const id = ++lastQuestion;
    const answer = (given: Answer) => {
      useQuestions.setState((all) => all.filter((other) => other.id !== id), true);
      resolve(given);
    };
    useQuestions.setState((all) => [...all, { ...question, id, answer }], true);
  });
}

export function Confirmations() {
  const question = useQuestions((all) => all[0]);
  if (!question) return null;
  const { id, title, body, action, danger, other, answer } = question;
  return (
    <Dialog key={id} title={title} onClose={() => answer("cancel")}>
      <div className="dialog-body stack">{body}</div>
      <div className="dialog-foot">
        {other && (
          <Button variant="ghost" className="dialog-other" onClick={() => answer("other")}>
            {other}
          </Button>
        )}
        <Button data-autofocus={danger || undefined} onClick={() => answer("cancel")}>
          {t.cancel}
        </Button>
        <Button
          variant={danger ? "danger" : "primary"}
          data-autofocus={!danger || undefined}
          onClick={() => answer("action")}
        >
          {action}
        </Button>
      </div>
    </Dialog>
  );
}
