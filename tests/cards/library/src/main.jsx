// A card on the libraries that cards are commonly built on.

import "./style.css";

import * as Menu from "@radix-ui/react-dropdown-menu";
import * as Popover from "@radix-ui/react-popover";
import Chart from "chart.js/auto";
import { motion } from "motion/react";
import { lazy, Suspense, useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { Bar, BarChart, ResponsiveContainer, Tooltip, XAxis } from "recharts";

import { connect } from "./host.js";

const Lazy = lazy(() => import("./Lazy.jsx"));
const DAYS = [
  { day: "Mon", calls: 3 },
  { day: "Tue", calls: 7 },
  { day: "Wed", calls: 5 },
];
const state = {};

function Painted() {
  const canvas = useRef(null);
  useEffect(() => {
    const datasets = [{ label: "Calls", data: DAYS.map((it) => it.calls), backgroundColor: "#ff0000" }];
    const data = { labels: DAYS.map((it) => it.day), datasets };
    const chart = new Chart(canvas.current, { type: "bar", data, options: { maintainAspectRatio: false } });
    return () => chart.destroy();
  }, []);
  return <canvas ref={canvas} />;
}

function App() {
  const [text, setText] = useState("");
  const [choice, setChoice] = useState("nothing");
  const [isShown, setShown] = useState(false);
  Object.assign(state, { text, choice });
  return (
    <>
      <input
        aria-label="Shout"
        value={text}
        onFocus={() => (state.wasFocused = true)}
        onChange={(event) => setText(event.target.value.toUpperCase())}
      />
      <div className="buttons">
        <Popover.Root>
          <Popover.Trigger>About</Popover.Trigger>
          <Popover.Portal>
            <Popover.Content className="floating">A popover</Popover.Content>
          </Popover.Portal>
        </Popover.Root>
        <Menu.Root>
          <Menu.Trigger>Chosen: {choice}</Menu.Trigger>
          <Menu.Portal>
            <Menu.Content className="floating">
              <Menu.Item onSelect={() => setChoice("tea")}>tea</Menu.Item>
              <Menu.Item onSelect={() => setChoice("coffee")}>coffee</Menu.Item>
            </Menu.Content>
          </Menu.Portal>
        </Menu.Root>
        <button onClick={() => setShown(true)}>More</button>
      </div>
      <div className="charts">
        <div>
          <ResponsiveContainer>
            <BarChart data={DAYS}>
              <XAxis dataKey="day" />
              <Tooltip />
              <Bar dataKey="calls" fill="#0000ff" />
            </BarChart>
          </ResponsiveContainer>
        </div>
        <div>
          <Painted />
        </div>
      </div>
      <Swatch />
      {isShown && (
        <motion.div id="moved" initial={{ opacity: 0, x: 0 }} animate={{ opacity: 1, x: 40 }}>
          <Suspense>
            <Lazy />
          </Suspense>
        </motion.div>
      )}
    </>
  );
}

/** An image of the package, which is drawn to see what the view makes of it. */
function Swatch() {
  const canvas = useRef(null);
  const copy = ({ target }) => canvas.current.getContext("2d").drawImage(target, 0, 0);
  return (
    <>
      <img src="./green.svg" alt="" onLoad={copy} />
      <canvas ref={canvas} id="swatch" width="4" height="4" />
    </>
  );
}

/** All but `state` is read back from the view. */
function report() {
  const find = (selector) => document.querySelector(selector);
  const canvas = find("canvas");
  const { data } = canvas
    .getContext("2d")
    .getImageData(0, Math.round(canvas.height * 0.7), canvas.width || 1, 1);
  return {
    ...state,
    size: [innerWidth, innerHeight],
    bars: [...document.querySelectorAll(".recharts-bar-rectangle path")].map(
      (bar) => bar.getBoundingClientRect().height,
    ),
    redPixels: data.filter((value, at) => at % 4 === 0 && value === 255 && data[at + 1] === 0).length,
    image: find("#swatch").getContext("2d").getImageData(1, 1, 1, 1).data.join(),
    floating: find(".floating")?.getBoundingClientRect().top ?? null,
    moved: find("#moved")?.getBoundingClientRect().left ?? null,
    lazy: find(".lazy") && getComputedStyle(find(".lazy")).color,
  };
}

addEventListener("pointermove", ({ clientX, clientY }) => (state.pointer = [clientX, clientY]));
createRoot(document.getElementById("root")).render(<App />);
await connect(report);
