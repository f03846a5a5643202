import { CircleAlert, X } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";

import { t } from "./strings";
import { Said } from "./Visible";

interface Options {
  failure?: boolean;
  /** It says something to note down, so it stays for as long as a failure does. */
  lasting?: boolean;
  action?: { title: string; run(): unknown };
  /** The card that caused it. It replaces that card's last, and never pushes out one of Quiver's own. */
  by?: string;
  /** Drawn after the text. */
  quote?: ReactNode;
  ms?: number;
}

const useToasts = create<(Options & { id: number; text: string })[]>(() => []);
let lastToast = 0;

const dismiss = (id: number) => useToasts.setState((all) => all.filter((toast) => toast.id !== id), true);

/** Returns a function that takes it away early. */
export function toast(text: string, options: Options = {}) {
  const id = ++lastToast;
  const others = useToasts
    .getState()
    .filter((old) => old.text !== text && !(old.by && old.by === options.by));
  const surplus = others.filter((old) => !old.by === !options.by).slice(0, options.by ? -1 : -2);
  useToasts.setState([...others.filter((old) => !surplus.includes(old)), { id, text, ...options }], true);
  const usual = options.failure || options.action || options.lasting ? 10_000 : 3500;
  setTimeout(() => dismiss(id), options.ms ?? usual);
  return () => dismiss(id);
}

/** Waits for the work. If it fails, tells the user why and returns nothing. */
export async function attempt<Value>(work: Promise<Value>): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    toast(error instanceof Error ? error.message : String(error), { failure: true });
  }
}

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useToasts().map(({ id, text, failure, action, quote }) => (
        <div key={id} className="toast floating">
          {failure && <CircleAlert className="toast-failure" />}
          <span className={quote ? "" : "grow"}>
            <Said text={text} />
          </span>
          {quote}
          {action && (
            <button
              className="button default compact"
              onClick={() => {
                dismiss(id);
                action.run();
              }}
            >
              {action.title}
            </button>
          )}
          <button className="button ghost compact square" aria-label={t.close} onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
