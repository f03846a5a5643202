import { History, Minus, Plus, Redo2, Scan, Undo2, WandSparkles } from "lucide-react";
import { useViewportStore } from "@xyflow/react";

import { Button, IconButton } from "../controls";
import { allKinds } from "../kinds";
import { addCard } from "../kinds/AddCard";
import { showPast, useView } from "../shell/view";
import { PauseButton } from "../team/pause";
import { fit } from "./camera";
import { tidy, zoomIn, zoomOut, zoomToFull } from "./commands";
import { redo, undo, useHistory } from "./history";
import { t } from "./strings";

export function Toolbar() {
  return (
    <div className="toolbar floating" role="group" aria-label={t.addCard}>
      {allKinds().map((kind) => (
        <IconButton
          key={kind.name}
          icon={kind.icon}
          label={t.add(kind.words.label)}
          style={{ color: `var(--${kind.hue})` }}
          onClick={() => addCard(kind)}
        />
      ))}
    </div>
  );
}

export function ViewControls() {
  const canUndo = useHistory((steps) => steps.undo.length > 0);
  const canRedo = useHistory((steps) => steps.redo.length > 0);
  const percent = useViewportStore((view) => Math.round(100 * view.transform[2]));
  return (
    <>
      <div className="edit-controls floating" role="group" aria-label={t.edit}>
        <IconButton icon={Undo2} label={t.undo} keys="mod+z" disabled={!canUndo} onClick={undo} />
        <IconButton icon={Redo2} label={t.redo} keys="mod+shift+z" disabled={!canRedo} onClick={redo} />
        <IconButton icon={WandSparkles} label={t.tidy} keys="t" onClick={tidy} />
        <PauseButton />
      </div>
      <div className="view-controls floating" role="group" aria-label={t.view}>
        <IconButton icon={Minus} label={t.zoomOut} keys="-" onClick={zoomOut} />
        <Button variant="ghost" className="zoom" data-tip={t.zoomToFull} data-keys="0" onClick={zoomToFull}>
          {percent}%
        </Button>
        <IconButton icon={Plus} label={t.zoomIn} keys="=" onClick={zoomIn} />
        <IconButton icon={Scan} label={t.fit} keys="f" onClick={() => fit()} />
      </div>
    </>
  );
}

export function PastLabel() {
  const label = useView((view) => view.past?.label);
  if (label === undefined) return null;
  return (
    <div className="past-label floating row" role="status">
      <History />
      {label}
      <Button small onClick={() => showPast(null)}>
        {t.backToNow}
      </Button>
    </div>
  );
}
