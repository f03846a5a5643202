import { t } from "./strings";

/** A site's entry for a reader, who should not have to know what `*` means. */
export function hostInWords(host: string): string {
  const [name, port] = host.split(":");
  return name === "*" ? t.anyPublic + (port ? ` (:${port})` : "") : host;
}
