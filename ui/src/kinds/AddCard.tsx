import type { XYPosition } from "@xyflow/react";
import { create } from "zustand";

import { reveal } from "../canvas/camera";
import { remember } from "../canvas/history";
import { wishPlace } from "../canvas/places";
import { runConfirmed } from "../client/confirmed";
import { Cancelled, type Watch } from "../client/kernel";
import type { CardView } from "../client/wire";
import { Field, FormDialog, toast } from "../controls";
import { enter, removeCards } from "../frame/actions";
import { strings } from "../i18n";
import { currentCards, useView } from "../shell/view";
import type { Kind } from "./kind";
import { type Preset, PresetContext, usePreset } from "./preset";
import { typed } from "./words";

const t = strings({
  en: {
    name: "Name",
    add: "Add",
    asked: (from: string) => `${from} asked for this card, and gets an arrow to it.`,
  },
  ru: {
    name: "Имя",
    add: "Добавить",
    asked: (from) => `Эту карточку запросил ${from}, и он получит стрелку к ней.`,
  },
  zh: { name: "名称", add: "添加", asked: (from) => `此卡片由 ${from} 请求，它将获得指向该卡片的箭头。` },
});

const useAdding = create<{ kind: Kind; at?: XYPosition; preset: Preset } | null>(() => null);

/** Opens the dialog that adds a card, at this point of the canvas or in view. */
export const addCard = (kind: Kind, at?: XYPosition, preset: Preset = {}) =>
  useAdding.setState({ kind, at, preset }, true);

const named = (name: string) => currentCards().find((card) => card.name === name);

export function freeName(stem: string): string {
  let name = stem;
  for (let number = 2; named(name); number++) name = `${stem}-${number}`;
  return name;
}

export async function add(
  kind: Kind,
  form: FormData,
  at?: XYPosition,
  { request, onAdded, watch }: Preset & { watch?: Watch } = {},
): Promise<boolean> {
  const [name, { workspace }] = [typed(form, "name"), useView.getState()];
  const { words = [], input } = (await kind.add?.command(form)) ?? {};
  const wasTaken = named(name) !== undefined;
  wishPlace(name, at);
  const all = ["add", kind.name, name, ...(request ? [`--answers=${request.id}`] : []), ...words];
  const card = await (kind.add?.run ?? runConfirmed<CardView>)(all, { workspace, input, watch }).catch(
    (error: Error) => {
      if (error instanceof Cancelled) return null;
      // A card whose program fails to start stays, and its frame says why.
      const stayed = !wasTaken && named(name);
      if (!stayed) throw error;
      toast(error.message.split("\n")[0] ?? "", { failure: true });
      return stayed;
    },
  );
  if (!card) return false;
  remember({ undo: () => removeCards([card]) });
  reveal(card, kind.hasTerminal && !card.unconfined ? enter : undefined);
  // After the form has closed, and has given the focus back.
  if (onAdded) setTimeout(() => onAdded(card));
  return true;
}

export function NameField({ stem }: { stem: string }) {
  const { name, request } = usePreset();
  return (
    <Field label={t.name} hint={request && t.asked(request.from)}>
      <input
        name="name"
        required
        maxLength={64}
        pattern="[^\-].*"
        defaultValue={name ?? freeName(stem)}
        data-autofocus
      />
    </Field>
  );
}

export function AddCardDialog() {
  const adding = useAdding();
  if (!adding) return null;
  const { kind, at, preset } = adding;
  const props = {
    submit: (form: FormData, watch?: Watch) => add(kind, form, at, { ...preset, watch }),
    onClose: () => useAdding.setState(null, true),
  };
  return (
    <PresetContext value={preset}>
      {kind.add?.Dialog ? (
        <kind.add.Dialog {...props} />
      ) : (
        <FormDialog title={kind.words.label} action={t.add} {...props}>
          <p className="muted">{kind.words.about}</p>
          <NameField stem={kind.name} />
          {kind.add?.Fields && <kind.add.Fields />}
        </FormDialog>
      )}
    </PresetContext>
  );
}
