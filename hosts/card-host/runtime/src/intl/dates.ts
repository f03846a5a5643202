// FormatJS parses some 4,000 patterns of a language at its first date, which takes half a second. So it is given only
// those with just the fields of the formatter that is being made.

type Options = Record<string, unknown>;
type Template = [skeleton: string, ...patterns: unknown[]];

export interface DateLocale {
  data: {
    formats: { gregory: Record<string, string> };
    /** The patterns for ranges are made of each pair of these. */
    intervalFormatTemplates: { dates: Template[]; times: Template[] };
  };
}

/** For each option, the letters that stand for its field in a skeleton. */
const DATE = { era: "G", year: "y", month: "ML", day: "d", weekday: "Ec" };
const TIME = {
  dayPeriod: "B",
  hour: "hHkK",
  minute: "m",
  second: "s",
  fractionalSecondDigits: "S",
  timeZoneName: "zvO",
};
const FIELDS = Object.entries({ ...DATE, ...TIME });
const [DAY, CLOCK] = [
  ["year", "month", "day"],
  ["hour", "minute", "second"],
];

/** The sets of fields whose patterns a formatter needs. */
export function fieldsFor(options: Options = {}): string[][] {
  const has = (option: string) => options[option] !== undefined;
  // A style brings its own pattern, and needs another only to change its hour cycle.
  if (has("dateStyle") || has("timeStyle")) return [["hour", "minute"], CLOCK, [...CLOCK, "timeZoneName"]];
  // A fraction is added to a pattern that has seconds.
  const isOwn = (option: string) => option !== "fractionalSecondDigits" || !has("second");
  const asked = FIELDS.map(([option]) => option).filter((option) => has(option) && isOwn(option));
  return [
    asked.every((option) => option === "era" || option === "timeZoneName") ? [...asked, ...DAY] : asked,
  ];
}

/** Matches a skeleton that has all the `needed` fields, and none but the `allowed`. */
function matcher(needed: string[], allowed: string[]): string {
  const letters = (options: string[], isIn: boolean) =>
    FIELDS.filter(([option]) => options.includes(option) === isIn).map(([, letters]) => letters);
  const each = letters(needed, true).map((it) => `(?=.*[${it}])`);
  return `^(?=[^${letters(allowed, false).join("")}]*$)${each.join("")}`;
}

/** The locale for formatters with these sets of fields. */
export function narrowed({ data, ...rest }: DateLocale, sets: string[][]): DateLocale {
  const all = Object.entries(data.formats.gregory);
  const only = <T extends Template>(rows: T[], matchers: string[]) => {
    const pattern = new RegExp(matchers.join("|"));
    return rows.filter((row) => pattern.test(row[0]));
  };
  const wanted = sets.map((fields) => {
    const exact = new RegExp(matcher(fields, fields));
    // With no pattern for just these fields, the nearest has more or fewer.
    const hasOwn = all.some((row) => exact.test(row[0]));
    return hasOwn
      ? ([fields, fields] as const)
      : ([[], [...fields, ...DAY, ...CLOCK]] as [string[], string[]]);
  });
  const matchers = (half: object) =>
    wanted.map(([needed, allowed]) =>
      matcher(
        needed.filter((it) => it in half),
        allowed,
      ),
    );
  const { dates, times } = data.intervalFormatTemplates;
  return {
    ...rest,
    data: {
      ...data,
      formats: { gregory: Object.fromEntries(only(all, matchers({ ...DATE, ...TIME }))) },
      intervalFormatTemplates: { dates: only(dates, matchers(DATE)), times: only(times, matchers(TIME)) },
    },
  };
}
