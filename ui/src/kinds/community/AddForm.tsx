// Adding a card takes two steps: its source, then a review. What is added is what was reviewed, by its hash.

import { useState } from "react";

import { Warnings } from "../../client/confirmed";
import { command, failureOf } from "../../client/kernel";
import { Checkbox, Facts, Field, FormDialog, Section } from "../../controls";
import { NameField } from "../AddCard";
import type { AddProps } from "../kind";
import { usePreset } from "../preset";
import { typed } from "../words";
import { About, Offers } from "./About";
import { byRisk, type Manifest } from "./manifest";
import { PermissionRow, Targets, targets } from "./Permissions";
import { t } from "./strings";

type Problem = string | { path: string; message: string };

interface Checked {
  tree_hash: string;
  problems: Problem[];
  warnings: Problem[];
  manifest?: Manifest | null;
}

type Review = Checked & { source: string; manifest: Manifest };

const sentence = (problem: Problem) =>
  typeof problem === "string" ? problem : [problem.path, problem.message].filter(Boolean).join(": ");

async function check(source: string): Promise<Review> {
  const ran = await command(["check", "--", source]);
  if (!ran.stdout.trim()) throw failureOf(ran);
  const checked = JSON.parse(ran.stdout) as Checked;
  if (checked.problems.length > 0) throw new Error(checked.problems.slice(0, 10).map(sentence).join("\n"));
  if (!checked.manifest) throw new Error(t.noCard);
  return { ...checked, source, manifest: checked.manifest };
}

export function addWords(form: FormData) {
  const grants = form.getAll("grant").map((id) => `--grant=${String(id)}`);
  const source = form.has("listed") ? [`--verified=${typed(form, "source")}`] : ["--", typed(form, "source")];
  return { words: [`--hash=${typed(form, "hash")}`, ...grants, ...targets(form), ...source] };
}

export function AddForm({ submit, onClose }: AddProps) {
  const [review, setReview] = useState<Review>();
  const preset = usePreset();
  if (review) {
    return (
      <FormDialog key="review" title={t.review} action={t.add} submit={submit} onClose={onClose}>
        <Reviewed {...review} />
        {preset.isListed && review.source === preset.source && <input type="hidden" name="listed" />}
      </FormDialog>
    );
  }
  const read = async (form: FormData) => {
    setReview(await check(typed(form, "source")));
    return false;
  };
  return (
    <FormDialog title={t.label} action={t.next} submit={read} onClose={onClose}>
      <p className="muted">{t.about}</p>
      <Field label={t.source} hint={t.sourceHint}>
        <input
          name="source"
          required
          data-autofocus
          defaultValue={preset.source}
          placeholder="owner/repo/folder"
        />
      </Field>
    </FormDialog>
  );
}

function Reviewed({ source, tree_hash: hash, manifest, warnings }: Review) {
  const [chosen, setChosen] = useState<string[]>([]);
  const toggle = (id: string) =>
    setChosen(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  return (
    <>
      <About manifest={manifest} />
      <NameField stem={manifest.name} />
      <Warnings warnings={warnings.map(sentence)} />
      <Section title={t.permissions}>
        <p className="small muted">{manifest.permissions.length > 0 ? t.permissionsMean : t.noPermissions}</p>
        {byRisk(manifest.permissions).map((permission) => {
          const { id, optional } = permission;
          const box = (
            <Checkbox
              label={t.grantNow}
              name="grant"
              value={id}
              checked={chosen.includes(id)}
              onChange={() => toggle(id)}
            />
          );
          return (
            <PermissionRow
              key={id}
              permission={permission}
              action={optional ? box : <span className="small">{t.required}</span>}
            />
          );
        })}
      </Section>
      <Targets
        permissions={manifest.permissions.filter(({ id, optional }) => !optional || chosen.includes(id))}
      />
      <Offers manifest={manifest} />
      <Facts
        rows={[
          [t.origin, source],
          [
            t.hash,
            <code key="" className="community-hash">
              {hash}
            </code>,
          ],
        ]}
      />
      <input type="hidden" name="source" value={source} />
      <input type="hidden" name="hash" value={hash} />
    </>
  );
}
