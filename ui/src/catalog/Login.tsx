import { runConfirmed } from "../client/confirmed";
import { Progress, useTask } from "../client/Task";
import type { CardView } from "../client/wire";
import { FormDialog } from "../controls";
import { t } from "./strings";

/** Its program is Quiver's own bridge. */
export const isRemote = ({ command }: CardView) => command[1] === "internal" && command[2] === "remote";

export function LoginDialog({ card: { workspace, name }, onClose }: { card: CardView; onClose(): void }) {
  const { watch, news } = useTask();
  const logIn = async () => (await runConfirmed(["login", name], { workspace, watch })) !== null;
  return (
    <FormDialog title={t.loginOf(name)} action={t.logIn} submit={logIn} onClose={onClose}>
      <p className="muted">{t.aboutLogin}</p>
      <Progress news={news} />
    </FormDialog>
  );
}
