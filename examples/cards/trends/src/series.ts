// The numbers, and what they say. These functions are pure.

export interface Sample {
  name: string;
  value: number;
  unit?: string;
  better?: "lower" | "higher";
}
export interface Series extends Required<Omit<Sample, "value">> {
  values: number[];
}

const MOST_SERIES = 24;
const MOST_VALUES = 100;

/** Reads a line such as "build 41.5 s". */
export function parse(line: string): Sample | null {
  const [, name, value, unit] =
    /^(.{1,60}?):?\s+(-?\d{1,15}(?:\.\d+)?)\s*(\S{0,12})$/.exec(line.trim()) ?? [];
  return name ? { name, value: Number(value), unit: unit || undefined } : null;
}

/** The series that the sample belongs to, with it added. */
export function extend(all: Series[], { name, value, unit, better }: Sample): Series {
  const old = all.find((series) => series.name === name);
  if (!old && all.length >= MOST_SERIES)
    throw new Error(`There are ${MOST_SERIES} series already. Remove one first.`);
  const values = [...(old?.values ?? []), value].slice(-MOST_VALUES);
  return { name, values, unit: unit ?? old?.unit ?? "", better: better ?? old?.better ?? "lower" };
}

export const figure = (value = 0) => String(Number(value.toPrecision(6)));

/** How the last value compares with the one before. */
export function judge({ values, better }: Series, tolerance: number) {
  const [last = 0, before = last] = [values.at(-1), values.at(-2)];
  const percent = last === before ? 0 : (100 * (last - before)) / Math.abs(before);
  const isBetter = percent < 0 === (better === "lower");
  const verdict = Math.abs(percent) <= tolerance ? "steady" : isBetter ? "better" : "worse";
  const size = Number.isFinite(percent) ? `${Math.abs(percent).toFixed(1)}%` : figure(Math.abs(last));
  return { verdict, change: `${percent < 0 ? "−" : "+"}${size}` } as const;
}

export function sentence(series: Series, tolerance: number): string {
  const { verdict, change } = judge(series, tolerance);
  const now = `${series.name} is ${figure(series.values.at(-1))} ${series.unit}`.trim();
  return series.values.length === 1 ? `${now}: the first value` : `${now}: ${verdict} (${change})`;
}
