// The user's time zone, as FormatJS wants it. `Date` already knows it, so no table of the world's zones is loaded.

type Row = [fromSecond: number, abbreviation: string, offsetSeconds: number, isSummer: boolean];

const STEP = 14 * 86400;
const LAST = Date.UTC(2060, 0) / 1000;

const offsetAt = (second: number) => 0 - new Date(second * 1000).getTimezoneOffset() * 60;

export function localZone(): Row[] {
  let offset = offsetAt(0);
  const rows: Row[] = [[-Infinity, "", offset, false]];
  for (let second = STEP; second < LAST; second += STEP) {
    if (offsetAt(second) === offset) continue;
    let [before, since] = [second - STEP, second];
    while (since - before > 1) {
      const middle = Math.floor((before + since) / 2);
      if (offsetAt(middle) === offset) before = middle;
      else since = middle;
    }
    offset = offsetAt(since);
    rows.push([since, "", offset, false]);
  }
  return rows;
}
