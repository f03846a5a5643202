import { type DependencyList, useCallback, useEffect, useState } from "react";

import { useIsLive } from "./live";

export interface Answer<Value> {
  value?: Value;
  error?: Error;
}

/** Asks again when the dependencies change or the kernel comes back. The last value stays meanwhile. */
export function useAnswer<Value>(
  question: () => Promise<Value>,
  dependencies: DependencyList,
): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value>>({});
  const isLive = useIsLive();
  useEffect(() => {
    if (!isLive) return;
    let isWanted = true;
    question().then(
      (value) => isWanted && setAnswer({ value }),
      (error: Error) => isWanted && setAnswer((old) => ({ value: old.value, error })),
    );
    return () => void (isWanted = false);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- they are checked where this is called
  }, [isLive, ...dependencies]);
  return answer;
}

/** A value that is being typed, as it was when it last stayed the same for this long. */
export function useSettled<Value>(typed: Value, ms: number): Value {
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), ms);
    return () => clearTimeout(timer);
  }, [typed, ms]);
  return settled;
}

/** Typed text that outlives its component and a reload of the page. `null` is no draft. */
export function useDraft(key: string): [string | null, (text: string | null) => void] {
  const stored = `quiver.draft.${key}`;
  const [, redraw] = useState<string | null>();
  const write = useCallback(
    (text: string | null) => {
      drafts.set(stored, text);
      redraw(text);
      try {
        if (text === null) sessionStorage.removeItem(stored);
        else sessionStorage.setItem(stored, text);
      } catch {
        // Storage is full. The draft lasts as long as the page.
      }
    },
    [stored],
  );
  return [drafts.has(stored) ? (drafts.get(stored) ?? null) : sessionStorage.getItem(stored), write];
}

const drafts = new Map<string, string | null>();
