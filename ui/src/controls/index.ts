import "./controls.css";

export { Button, CopyButton, IconButton } from "./Button";
export { isComposing } from "./composing";
export { choose, confirm, Confirmations, Dialog } from "./Dialog";
export { Facts } from "./Facts";
export { Failure, Reason } from "./Failure";
export { Checkbox, Choice, Field } from "./Field";
export { FormDialog } from "./FormDialog";
export { Badge, Empty, Keys, Notice, Panel, Section, type Tone } from "./Layout";
export { type MenuItem, Menus, openMenu } from "./Menu";
export { attempt, toast, Toasts } from "./Toasts";
export { Tooltip } from "./Tooltip";
export { Said, Visible } from "./Visible";
