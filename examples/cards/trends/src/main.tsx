import "@quiver/card/card.css";
import "./style.css";

import { connect } from "@quiver/card";
import { stored, useCardContext, useFace, useInput, useTool } from "@quiver/card/react";
import { type FormEvent, useState } from "react";
import { createRoot } from "react-dom/client";

import { Chart } from "./Chart";
import { extend, figure, judge, parse, type Sample, sentence, type Series } from "./series";

const card = await connect();
const store = await stored<Series[]>(card, "series", []);
const tolerance = () => Number(card.context.settings.values.tolerance);

async function record(sample: Sample): Promise<string> {
  const all = store.get();
  const series = extend(all, sample);
  const at = all.findIndex(({ name }) => name === series.name);
  await store.set(at < 0 ? [...all, series] : all.with(at, series));
  const said = sentence(series, tolerance());
  // The value is stored, so a port that is over its rate must not fail the call.
  if (judge(series, tolerance()).verdict !== "steady") await card.emit("changed", said).catch(console.warn);
  return said;
}

async function remove({ name }: Series) {
  const question = { title: `Remove ${name}?`, message: "Its values are lost.", confirmLabel: "Remove" };
  if ((await card.call("ui.confirm", { ...question, tone: "danger" })).confirmed)
    await store.set(store.get().filter((series) => series.name !== name));
}

function Row({ series, points }: { series: Series; points: number }) {
  const { verdict, change } = judge(series, tolerance());
  return (
    <li className={`series row ${verdict}`}>
      <div className="figures">
        <h2 className="muted">{series.name}</h2>
        <p>
          <strong>{figure(series.values.at(-1))}</strong> <span className="muted">{series.unit}</span>
        </p>
      </div>
      <Chart values={series.values.slice(-points)} />
      <span className="tag" title={verdict}>
        {series.values.length > 1 ? change : "new"}
      </span>
      <button className="quiet" aria-label={`Remove ${series.name}`} onClick={() => remove(series)}>
        ×
      </button>
    </li>
  );
}

function Entry() {
  const [line, setLine] = useState("");
  function submit(event: FormEvent) {
    event.preventDefault();
    const sample = parse(line);
    const complain = (message: string) => card.call("ui.toast", { message, tone: "warning" });
    if (!sample) return void complain("Type a name, a number and perhaps a unit.");
    setLine("");
    record(sample).catch((error: Error) => complain(error.message));
  }
  return (
    <form className="bar row" aria-label="New value" onSubmit={submit}>
      <input
        className="grow"
        aria-label="Name, value and unit"
        placeholder="build 41.5 s"
        value={line}
        onChange={(event) => setLine(event.target.value)}
      />
      <button className="primary">Record</button>
    </form>
  );
}

function Trends() {
  const all = store.use();
  const points = Number(useCardContext(card).settings.values.points);
  const worse = all.filter((series) => judge(series, tolerance()).verdict === "worse");
  const [tone, summary] =
    worse.length > 0 ? (["danger", `${worse.length} worse`] as const) : (["success", "On track"] as const);
  useTool(card, "record", record);
  useTool(card, "history", () => JSON.stringify(store.get()));
  useInput(card, "sample", (text: string) =>
    Promise.all(
      text
        .split("\n")
        .flatMap((line) => parse(line) ?? [])
        .map(record),
    ),
  );
  useFace(card, {
    status: { text: all.length > 0 ? summary : null, tone },
    overview: {
      icon: "chart-bar",
      tone,
      primary: summary,
      secondary: worse[0] && sentence(worse[0], tolerance()),
    },
  });
  return (
    <>
      <main className="scroll" tabIndex={0}>
        {all.length === 0 ? (
          <p className="empty">
            Connect an agent and have it record what it measures, or type a value below.
          </p>
        ) : (
          <ul>
            {all.map((series) => (
              <Row key={series.name} series={series} points={points} />
            ))}
          </ul>
        )}
      </main>
      <Entry />
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(<Trends />);
