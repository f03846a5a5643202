import { Fragment, type ReactNode } from "react";

import { Visible } from "./Visible";

/** Labels and values. A row with an empty value is left out. */
export function Facts({ rows }: { rows: [string, ReactNode][] }) {
  const filled = rows.filter(([, value]) => value);
  if (filled.length === 0) return null;
  return (
    <dl className="facts small">
      {filled.map(([label, value]) => (
        <Fragment key={label}>
          <dt className="muted">{label}</dt>
          <dd>{typeof value === "string" ? <Visible text={value} /> : value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
