// FormatJS parses every pattern of a language at its first date, which takes half a second. So it is given only those
// with the parts that the card has asked for so far.

type Options = Record<string, unknown>;

export interface DateLocale {
  data: { formats: { gregory: Record<string, string> } };
}

/** The letters that stand for each part in a skeleton, and the options that ask for it. */
const PARTS = {
  yMd: ["year", "month", "day", "weekday", "era"],
  hHms: ["hour", "minute", "second", "fractionalSecondDigits", "dayPeriod"],
  E: ["weekday"],
  G: ["era"],
  B: ["dayPeriod"],
  zvO: ["timeZoneName"],
};

export function partsFor(options: Options = {}): string[] {
  const asked = Object.entries(PARTS).filter(([, keys]) => keys.some((key) => options[key] !== undefined));
  const parts = asked.map(([letters]) => letters);
  return parts.includes("hHms") ? parts : ["yMd", ...parts];
}

export function narrowed(locale: DateLocale, parts: Set<string>): DateLocale {
  const others = Object.keys(PARTS).filter((letters) => !parts.has(letters));
  const unwanted = new RegExp(`[${others.join("")}]`);
  const formats = Object.entries(locale.data.formats.gregory).filter(
    ([skeleton]) => !unwanted.test(skeleton),
  );
  return { ...locale, data: { ...locale.data, formats: { gregory: Object.fromEntries(formats) } } };
}
