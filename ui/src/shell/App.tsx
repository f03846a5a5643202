import "./shell.css";

import { ReactFlowProvider } from "@xyflow/react";

import { Audit } from "../audit";
import { Canvas } from "../canvas/Canvas";
import { Catalog } from "../catalog";
import { useLive } from "../client/live";
import { Confirmations, Menus, Toasts, Tooltip } from "../controls";
import { Inbox } from "../inbox";
import { AddCardDialog } from "../kinds/AddCard";
import { CardQuestions } from "../kinds/community/Dialogs";
import { usePreferences } from "../preferences";
import { FirstStart } from "../start";
import { Banner } from "./Banner";
import { Boundary } from "./Boundary";
import { Palette } from "./Palette";
import { Shortcuts } from "./Shortcuts";
import { Sidebar } from "./Sidebar";
import { useView } from "./view";

export function App() {
  const language = usePreferences((preferences) => preferences.language);
  return (
    <div key={language} className="app">
      <Sidebar />
      <main className="main">
        <Banner />
        <Stage />
        <Boundary>
          <Audit />
        </Boundary>
        <Catalog />
        <AddCardDialog />
        <Palette />
        <Shortcuts />
        <CardQuestions />
        <Confirmations />
      </main>
      <Boundary>
        <Inbox />
      </Boundary>
      <Menus />
      <Tooltip />
    </div>
  );
}

/** All that cards draw is clipped to this, so none can cover the inbox. */
function Stage() {
  const workspace = useView((view) => view.workspace);
  const isKnown = useLive((live) => live.status !== null);
  return (
    <div className="stage">
      {isKnown && (
        <Boundary key={workspace}>
          <ReactFlowProvider>
            <Canvas />
          </ReactFlowProvider>
          <FirstStart />
        </Boundary>
      )}
      <Toasts />
    </div>
  );
}
