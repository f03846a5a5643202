import { RotateCw } from "lucide-react";
import { type RefObject, useEffect, useRef, useState } from "react";

import { Button, Notice, Visible } from "../../controls";
import { restart } from "../../frame/actions";
import { Mirror, type MirrorHandle } from "../../mirror";
import { usePreferences, useTheme } from "../../preferences";
import { selectCards, useView } from "../../shell/view";
import type { BodyProps, CardProps } from "../kind";
import { faceOf } from "./face";
import { OwnWord } from "./OwnWord";
import { attach, obey, openQuestion, type Send, useQuestions } from "./requests";
import { t } from "./strings";

export function Body({ card, expanded }: BodyProps) {
  const element = useRef<HTMLDivElement>(null);
  const mirror = useRef<MirrorHandle>(null);
  // A new function each time that the view opens, since the host then knows nothing of this page.
  const [send, setSend] = useState<Send>();
  const { id, state } = card;
  useSurroundings(element, expanded, send);
  useEffect(() => (send && state === "ready" ? attach(id, send) : undefined), [id, send, state]);
  const tell: Send = (message) => mirror.current?.sendApp(message);
  return (
    <div ref={element} className="community-body">
      <Notices card={card} />
      <Mirror
        ref={mirror}
        card={card}
        onOpen={() => setSend(() => (message: object) => tell(message))}
        onApp={(message) => obey(id, message, tell)}
        onPress={() => expanded || useView.getState().selected.includes(id) || selectCards([id])}
      />
    </div>
  );
}

/** Tells the card's host what the card is shown in. A size is that of the whole card, as in its manifest. */
function useSurroundings(element: RefObject<HTMLElement | null>, expanded: boolean, send: Send | undefined) {
  const [theme, language] = [useTheme(), usePreferences((preferences) => preferences.language)];
  useEffect(() => {
    const whole = element.current?.closest<HTMLElement>(".card, .expanded");
    if (!whole || !send) return;
    const tell = () => {
      const [visibility, size] = [
        document.hidden ? "hidden" : "visible",
        { w: whole.offsetWidth, h: whole.offsetHeight },
      ];
      send({ type: "surroundings", visibility, expanded, size, theme, language });
    };
    const resized = new ResizeObserver(tell);
    resized.observe(whole);
    document.addEventListener("visibilitychange", tell);
    tell();
    return () => {
      resized.disconnect();
      document.removeEventListener("visibilitychange", tell);
    };
  }, [element, expanded, send, theme, language]);
}

function Notices({ card }: CardProps) {
  const { lacks, trouble } = faceOf(card);
  const waiting = useQuestions((all) => all.find((one) => one.card.id === card.id && !one.isOpen));
  if (card.state !== "ready") return null;
  return (
    <div className="community-notices">
      {waiting && (
        <Notice
          tone="accent"
          action={
            <Button small onClick={() => openQuestion(card)}>
              {t.show}
            </Button>
          }
        >
          {t.questions[waiting.asked.type](card.name)}
        </Notice>
      )}
      {trouble && (
        <Notice
          tone="bad"
          action={
            <Button small icon={RotateCw} onClick={() => restart(card)}>
              {t.restart}
            </Button>
          }
        >
          <div className="stack tight">
            {t.trouble}
            <OwnWord isBlock>
              <Visible text={trouble} />
            </OwnWord>
          </div>
        </Notice>
      )}
      {lacks.length > 0 && (
        <Notice tone="warn">
          <Visible text={t.lacks(lacks.join(", "))} />
        </Notice>
      )}
    </div>
  );
}
