const [WIDTH, HEIGHT, MARGIN] = [200, 44, 5];

/** A line through the values, which fills its box. */
export function Chart({ values }: { values: number[] }) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value: number) => (most === least ? 0.5 : (most - value) / (most - least));
  const drawn = values.length === 1 ? [...values, ...values] : values;
  const points = drawn.map(
    (value, at) => `${(WIDTH * at) / (drawn.length - 1)},${MARGIN + (HEIGHT - 2 * MARGIN) * share(value)}`,
  );
  return (
    <svg
      className="chart"
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      preserveAspectRatio="none"
      role="img"
      aria-label={`From ${least} to ${most}`}
    >
      <polygon points={`0,${HEIGHT} ${points.join(" ")} ${WIDTH},${HEIGHT}`} />
      <polyline points={points.join(" ")} />
      <path d={`M${points.at(-1)}h0.001`} />
    </svg>
  );
}
