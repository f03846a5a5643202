import { type ReactNode, useState } from "react";

import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Failure } from "./Failure";
import { t } from "./strings";

interface FormDialogProps {
  title: string;
  /** The words on the button that submits. */
  action: string;
  /** If this fails or returns false, the dialog stays with all that was typed. */
  submit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, action, submit, onClose, children }: FormDialogProps) {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  async function send(form: FormData) {
    setBusy(true);
    setFailure(undefined);
    try {
      if ((await submit(form)) !== false) onClose();
    } catch (error) {
      setFailure((error as Error).message);
    }
    setBusy(false);
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isBusy) void send(new FormData(event.currentTarget));
        }}
      >
        <div className="dialog-body stack">
          {children}
          <Failure text={failure} />
        </div>
        <div className="dialog-foot">
          <Button onClick={onClose}>{t.cancel}</Button>
          <Button type="submit" variant="primary" aria-disabled={isBusy}>
            {isBusy ? t.working : action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
