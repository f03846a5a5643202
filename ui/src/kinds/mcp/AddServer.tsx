import { Import, Store } from "lucide-react";

import { openCatalog, openImport } from "../../catalog/open";
import { t as catalog } from "../../catalog/strings";
import { Progress, useTask } from "../../client/Task";
import { Button, FormDialog } from "../../controls";
import { NameField } from "../AddCard";
import type { AddProps } from "../kind";
import { usePreset } from "../preset";
import { Entry } from "./Entry";
import { Fields } from "./Fields";
import { Starting } from "./Starting";
import { t } from "./strings";

/** For an entry of the registry, a command line or an address. */
export function AddServer({ submit, onClose }: AddProps) {
  const { source, request } = usePreset();
  const { watch, news } = useTask();
  const instead = (open: () => void) => () => {
    onClose();
    open();
  };
  return (
    <FormDialog title={t.label} action={t.add} submit={(form) => submit(form, watch)} onClose={onClose}>
      {!source && <p className="muted">{t.about}</p>}
      {!source && !request && (
        <div className="row">
          <Button small icon={Store} onClick={instead(openCatalog)}>
            {catalog.fromCatalog}
          </Button>
          <Button small icon={Import} onClick={instead(openImport)}>
            {catalog.importShort}
          </Button>
        </div>
      )}
      <NameField stem="mcp" />
      {source ? <Entry id={source} watch={watch} /> : <Fields />}
      <Progress news={news} />
      <Starting />
    </FormDialog>
  );
}
