// `Intl`, by FormatJS. Each class, and each language of it, is loaded when it is first used.

import { user } from "../dom/window";
import { define, host } from "../host";
import { Collator } from "./collator";
import { type DateLocale, fieldsFor, narrowed } from "./dates";
import { localZone } from "./zone";

const LANGUAGES = ["en", "ru", "zh"];
/** Formatters that are kept for reuse. Making one is slow, and they hold no state. */
const KEPT = 64;

type Options = Record<string, unknown>;

interface Polyfill {
  new (locale: string, options?: Options): object;
  __addLocaleData(data: unknown): void;
  __defaultTimeZone?: string;
  tzData?: Options;
}

const tagsOf = (locales: unknown): string[] => [locales ?? []].flat().map(String);
const languageOf = (tag: string) => tag.toLowerCase().split("-")[0] ?? "";
const isKnown = (tag: string) => LANGUAGES.includes(languageOf(tag));

let zone: unknown;
let hasAllZones = false;

function loadZone(Format: Polyfill, wanted: unknown) {
  if (typeof wanted === "string" && ![host.zone, "UTC"].includes(wanted) && !hasAllZones) {
    hasAllZones = true;
    // The table hands itself to the class.
    Object.assign(Intl.DateTimeFormat, { __addTZData: Reflect.get(Format, "__addTZData") });
    host.chunk("zones");
  }
  if (Format.tzData && host.zone !== "UTC") Format.tzData[host.zone] = zone ??= localZone();
  Format.__defaultTimeZone = host.zone;
}

function lazy(name: string) {
  let Format: Polyfill | undefined;
  const isDates = name === "DateTimeFormat";
  const languages = new Map<string, { data: unknown; fields?: string }>();
  const kept = new Map<string, object>();
  // A function, since these may be called with or without `new`.
  function Lazy(locales?: unknown, options?: Options) {
    const language = languageOf([...tagsOf(locales), user.locale].find(isKnown) ?? "en");
    const key = language + JSON.stringify(options);
    let made = kept.get(key);
    if (made) return made;
    // These two take methods from its prototype as they load.
    if (!Format && name.endsWith("TimeFormat")) Intl.NumberFormat(language);
    if (!Format) Lazy.prototype = (Format = host.chunk(name) as Polyfill).prototype;
    const { data, fields } = languages.get(language) ?? { data: host.chunk(`${name}-${language}`) };
    const sets = isDates ? fieldsFor(options) : [];
    if (fields !== String(sets)) Format.__addLocaleData(isDates ? narrowed(data as DateLocale, sets) : data);
    languages.set(language, { data, fields: String(sets) });
    if (isDates) loadZone(Format, options?.timeZone);
    if (kept.size >= KEPT) kept.clear();
    kept.set(key, (made = new Format(language, options)));
    return made;
  }
  return Object.assign(Lazy, { supportedLocalesOf: (locales: unknown) => tagsOf(locales).filter(isKnown) });
}

function canonical(tag: string): string {
  if (!/^[a-z]{2,8}(-[a-z\d]{1,8})*$/i.test(tag)) throw new RangeError(`Incorrect locale: ${tag}`);
  return tag
    .toLowerCase()
    .replace(/(?<!-\w-.*)-([a-z]{2}|[a-z](?=[a-z]{3}\b))(?=\b|[a-z]{3}\b)/g, (part) => part.toUpperCase());
}

define(globalThis, {
  Intl: {
    ...Object.fromEntries(
      ["PluralRules", "NumberFormat", "DateTimeFormat", "RelativeTimeFormat", "ListFormat"].map((name) => [
        name,
        lazy(name),
      ]),
    ),
    Collator: new Proxy(Collator, { apply: (_, __, values) => new Collator(...values) }),
    getCanonicalLocales: (locales: unknown) => [...new Set(tagsOf(locales).map(canonical))],
    get Locale(): unknown {
      // As it loads, it looks for one that is there already.
      define(Intl, { Locale: undefined });
      define(Intl, { Locale: host.chunk("Locale") });
      return Intl.Locale;
    },
  },
});

function method<T>(prototype: object, name: string, value: (this: T, ...values: never[]) => unknown) {
  Object.defineProperty(prototype, name, { value, configurable: true, writable: true });
}

for (const { prototype } of [Number, BigInt])
  method<number>(
    prototype,
    "toLocaleString",
    function (locales?: string, options?: Intl.NumberFormatOptions) {
      return new Intl.NumberFormat(locales, options).format(this.valueOf());
    },
  );

const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
const DATE_KEYS = ["weekday", "dateStyle", ...Object.keys(DATE)];
const TIME_KEYS = ["dayPeriod", "fractionalSecondDigits", "timeStyle", ...Object.keys(TIME)];

for (const [name, usual, keys] of [
  ["toLocaleDateString", DATE, DATE_KEYS],
  ["toLocaleTimeString", TIME, TIME_KEYS],
  ["toLocaleString", { ...DATE, ...TIME }, [...DATE_KEYS, ...TIME_KEYS]],
] as const)
  method<Date>(Date.prototype, name, function (locales?: string, options: Options = {}) {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    const isChosen = keys.some((key) => options[key] !== undefined);
    return new Intl.DateTimeFormat(
      locales,
      isChosen ? options : ({ ...options, ...usual } as Options),
    ).format(this);
  });

const plain = new Collator();

method<string>(
  String.prototype,
  "localeCompare",
  function (other: string, locales?: string, options?: object) {
    return (options ? new Collator(locales, options) : plain).compare(this, other);
  },
);
