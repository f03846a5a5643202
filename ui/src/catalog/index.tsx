// The dialogs that find, import and update cards. The shell always draws this.

import "./catalog.css";

import { Import } from "lucide-react";

import { useCommands } from "../shell/commands";
import { t as shell } from "../shell/strings";
import { Browse } from "./Browse";
import { ImportDialog } from "./Import";
import { LoginDialog } from "./Login";
import { openImport, useOpen } from "./open";
import { t } from "./strings";
import { UpdateDialog } from "./Update";
import { useStandingsKept } from "./Verified";

export function Catalog() {
  const { catalog, importing, updating, login } = useOpen();
  useStandingsKept();
  useCommands(() => [{ title: t.import, group: shell.app, icon: Import, run: openImport }], [], 8);
  return (
    <>
      {catalog && <Browse at={catalog.at} onClose={() => useOpen.setState({ catalog: null })} />}
      {importing && <ImportDialog onClose={() => useOpen.setState({ importing: false })} />}
      {updating && <UpdateDialog {...updating} onClose={() => useOpen.setState({ updating: null })} />}
      {login && <LoginDialog card={login} onClose={() => useOpen.setState({ login: null })} />}
    </>
  );
}
