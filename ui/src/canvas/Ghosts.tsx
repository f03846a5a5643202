// While the canvas shows the past, the cards that have been removed since.

import { useLive } from "../client/live";
import type { Past, PastCard, Place } from "../client/wire";
import { Visible } from "../controls";
import { kindOf } from "../kinds";
import { KindIcon } from "../kinds/KindIcon";
import { currentCards, type End, useView } from "../shell/view";
import { inView } from "./camera";
import { centre, freePlace, overlap } from "./layout";
import { placeOf, placesOf } from "./places";
import { t } from "./strings";

const SIZE = { width: 240, height: 120 };

/** The log has no places. This is where the page last drew each card that is gone, so that none jumps about. */
const lastPlaces = new Map<number, Place>();

useLive.subscribe(({ cards }, before) => {
  if (cards === before.cards) return;
  const left = new Set(cards.map(({ id }) => id));
  for (const { id, place } of before.cards) if (place && !left.has(id)) lastPlaces.set(id, place);
});

/** Gives each removed card a free place: its own if that is known, or else beside a card that it was joined to. */
export function withGhosts({ cards, arrows }: Past): End[] {
  const today = new Map(currentCards().map((card) => [card.id, placeOf(card)]));
  const taken = placesOf(currentCards());
  const places = new Map(cards.map(({ id, name }) => [name, today.get(id)]));

  function settle({ id, name }: PastCard): Place {
    const partners = arrows.flatMap(({ from, to }) => (from === name ? to : to === name ? from : []));
    const last = lastPlaces.get(id);
    const near = last ?? partners.map((other) => places.get(other)).find(Boolean) ?? inView();
    const place =
      last && !taken.some((other) => overlap(last, other)) ? last : freePlace(SIZE, centre(near), taken);
    taken.push(place);
    places.set(name, place);
    lastPlaces.set(id, place);
    return place;
  }

  return cards.map((card) => ({ ...card, place: today.has(card.id) ? null : settle(card) }));
}

export function Ghosts() {
  return useView((view) => view.past)?.cards.map(({ id, name, kind, place, path, hosts }) => {
    if (!place) return null;
    const { x: left, y: top, width, height } = place;
    return (
      <div
        key={id}
        className="ghost-card"
        role="group"
        aria-label={name}
        style={{ left, top, width, height }}
      >
        <div className="tile">
          <div className="tile-name">
            <KindIcon kind={kind} />
            <span className="truncate">{name}</span>
          </div>
          <div className="tile-summary truncate">
            <Visible text={path ?? (hosts.join(", ") || kindOf(kind).words.label)} />
          </div>
          <div className="tile-summary tone-warn">{t.removedSince}</div>
        </div>
      </div>
    );
  });
}
