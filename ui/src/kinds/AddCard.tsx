import type { XYPosition } from "@xyflow/react";
import { create } from "zustand";

import { reveal } from "../canvas/camera";
import { remember } from "../canvas/history";
import { wishPlace } from "../canvas/places";
import { runConfirmed } from "../client/confirmed";
import type { CardView } from "../client/wire";
import { Field, FormDialog, toast } from "../controls";
import { enter, removeCards } from "../frame/actions";
import { strings } from "../i18n";
import { currentCards, useView } from "../shell/view";
import type { Kind } from "./kind";
import { typed } from "./words";

const t = strings({
  en: { name: "Name", add: "Add" },
  ru: { name: "Имя", add: "Добавить" },
  zh: { name: "名称", add: "添加" },
});

const useAdding = create<{ kind: Kind; at?: XYPosition } | null>(() => null);

/** Opens the dialog that adds a card, at this point of the canvas or in view. */
export const addCard = (kind: Kind, at?: XYPosition) => useAdding.setState({ kind, at }, true);

const named = (name: string) => currentCards().find((card) => card.name === name);

export function freeName(stem: string): string {
  let name = stem;
  for (let number = 2; named(name); number++) name = `${stem}-${number}`;
  return name;
}

export async function add(kind: Kind, form: FormData, at?: XYPosition): Promise<boolean> {
  const [name, { workspace }] = [typed(form, "name"), useView.getState()];
  const { words = [], input } = (await kind.add?.command(form)) ?? {};
  const wasTaken = named(name) !== undefined;
  wishPlace(name, at);
  const card = await runConfirmed<CardView>(["add", kind.name, name, ...words], { workspace, input }).catch(
    (error: Error) => {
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
  return true;
}

export function AddCardDialog() {
  const adding = useAdding();
  if (!adding) return null;
  const { kind, at } = adding;
  const props = {
    submit: (form: FormData) => add(kind, form, at),
    onClose: () => useAdding.setState(null, true),
  };
  if (kind.add?.Dialog) return <kind.add.Dialog {...props} />;
  return (
    <FormDialog title={kind.words.label} action={t.add} {...props}>
      <p className="muted">{kind.words.about}</p>
      <Field label={t.name}>
        <input
          name="name"
          required
          maxLength={64}
          pattern="[^\-].*"
          defaultValue={freeName(kind.name)}
          data-autofocus
        />
      </Field>
      {kind.add?.Fields && <kind.add.Fields />}
    </FormDialog>
  );
}
