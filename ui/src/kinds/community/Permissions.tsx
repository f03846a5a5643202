import { type ReactNode, useState } from "react";

import { runConfirmed } from "../../client/confirmed";
import type { CardView } from "../../client/wire";
import { attempt, Badge, Button, Field, FormDialog, Section, Visible } from "../../controls";
import { useArrows } from "../../shell/view";
import { FolderPicker } from "../../start/FolderPicker";
import { Chips } from "../parts/Chips";
import { typed } from "../words";
import { OwnWord } from "./OwnWord";
import { byRisk, local, type Manifest, type Permission, riskOf } from "./manifest";
import { t } from "./strings";

const TONES = { high: "bad", medium: "warn", low: "plain" } as const;

export const allows = (id: string) => (t.allows as Record<string, string>)[id] ?? id;

/** What a permission allows, in Quiver's words, and why the card wants it, in its own. */
export function PermissionRow({
  permission: { id, hosts, reason },
  action,
}: {
  permission: Permission;
  action?: ReactNode;
}) {
  return (
    <div className="community-permission stack tight" role="group" aria-label={id}>
      <div className="row">
        <Badge tone={TONES[riskOf(id)]}>{t.risks[riskOf(id)]}</Badge>
        <code className="grow muted">{id}</code>
        {action}
      </div>
      <p>{allows(id)}</p>
      {hosts && <Chips items={hosts} />}
      {reason && (
        <OwnWord isBlock>
          <Visible text={local(reason)} />
        </OwnWord>
      )}
    </div>
  );
}

/** The folder and the ports that these permissions need. A card that has a folder keeps it. */
export function Targets({ permissions, card }: { permissions: Permission[]; card?: CardView }) {
  const hasFolder = useArrows().some(({ from, gift }) => from === card?.name && gift === "folder");
  return (
    <>
      {!hasFolder && permissions.some(({ id }) => id.startsWith("fs.")) && <FolderPicker required noClone />}
      {permissions.some(({ id }) => id === "network.local") && (
        <Field label={t.localPorts} hint={t.localPortsHint}>
          <input name="ports" required pattern="[\s,]*(\d{1,5}([\s,]+|$))+" placeholder="3000, 8080" />
        </Field>
      )}
    </>
  );
}

/** What `Targets` holds, as options of a command. */
export function targets(form: FormData): string[] {
  const ports = typed(form, "ports").match(/\d+/g) ?? [];
  const folder = typed(form, "folder");
  return [...(folder ? [`--folder=${folder}`] : []), ...ports.map((port) => `--port=${port}`)];
}

/** Returns false if the user draws back at a warning. */
export async function grant({ name, workspace }: CardView, permissions: Permission[], form: FormData) {
  const words = ["grant", name, ...permissions.map(({ id }) => id), ...targets(form)];
  return (await runConfirmed(words, { workspace })) !== null;
}

export function Permissions({ card, manifest }: { card: CardView; manifest: Manifest }) {
  const [wanted, setWanted] = useState<Permission>();
  const revoke = (id: string) =>
    attempt(runConfirmed(["revoke", card.name, id], { workspace: card.workspace }));
  const action = (permission: Permission) =>
    card.grants.includes(permission.id) ? (
      <>
        <Badge tone="accent">{t.granted}</Badge>
        <Button small onClick={() => revoke(permission.id)}>
          {t.revoke}
        </Button>
      </>
    ) : (
      <Button small onClick={() => setWanted(permission)}>
        {t.grant}
      </Button>
    );
  return (
    <Section title={t.permissions}>
      {manifest.permissions.length === 0 && <p className="small">{t.noPermissions}</p>}
      {byRisk(manifest.permissions).map((permission) => (
        <PermissionRow key={permission.id} permission={permission} action={action(permission)} />
      ))}
      {wanted && (
        <FormDialog
          title={t.grantQuestion(card.name)}
          action={t.yes.permissions}
          submit={(form) => grant(card, [wanted], form)}
          onClose={() => setWanted(undefined)}
        >
          <PermissionRow permission={wanted} />
          <Targets permissions={[wanted]} card={card} />
        </FormDialog>
      )}
    </Section>
  );
}
