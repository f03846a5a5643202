// Each folder has a strings.ts with its own words. The app is drawn anew when the language changes.

import { usePreferences } from "./preferences";

const language = () => usePreferences.getState().language;

/** The words of the current language. Russian and Chinese must have all that English has. */
export function strings<T extends object>(all: { en: T; ru: NoInfer<T>; zh: NoInfer<T> }): Readonly<T> {
  return new Proxy(all.en, { get: (_, key) => all[language()][key as keyof T] });
}

/** Words for what the kernel says in English. In English there are none. */
export function translations<T>(all: { ru: T; zh: NoInfer<T> }): () => T | undefined {
  return () => ({ ...all, en: undefined })[language()];
}

export const number = (amount: number) => amount.toLocaleString(language());

/** A number and its noun: `count(2, "card", "cards")`, `count(2, "карточка", "карточки", "карточек")`. */
export function count(amount: number, one: string, few: string, many = few): string {
  const form = new Intl.PluralRules(language()).select(amount);
  return `${number(amount)} ${form === "one" ? one : form === "few" ? few : many}`;
}

/** A size as people say it: 512 B, 1.5 GiB. */
export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = (bytes / 1024 ** power).toLocaleString(language(), { maximumFractionDigits: 1 });
  return `${amount} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** The local time of day, with the date unless it is today. */
export function clock(time: string, seconds = false): string {
  const date = new Date(time);
  const day =
    date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  const second = seconds ? "2-digit" : undefined;
  return date.toLocaleString(language(), {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    second,
    hourCycle: "h23",
  });
}
