import type { Adding } from "../kind";
import { splitWords, typed } from "../words";
import { t } from "./strings";

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const SECRET_NAME = /^[A-Za-z_]\w*(@.*)?$/;

const linesOf = (value: FormDataEntryValue | null) =>
  String(value ?? "")
    .split("\n")
    .map((line) => line.trim());

/** `quiver add` keeps these as secrets too, but by then they have been in its arguments. */
const looksSecret = (name: string, value: string) =>
  /(KEY|TOKEN|SECRET|PASSWORD)$/i.test(name) && new Blob([value]).size >= 6;

/** A bundle's address is a command. */
export const isAddress = (line: string) =>
  /^\s*https?:\/\/\S*\s*$/i.test(line) && !/\.mcpb(#|\s*$)/.test(line);

/** The form as words of `quiver add mcp NAME`. The values of secrets go on standard input alone. */
export function command(form: FormData): Adding {
  if (form.has("registry")) return entryCommand(form);
  if (isAddress(typed(form, "command"))) {
    const headers = form.getAll("secret-name").map((name) => `--secret-header=${String(name).trim()}`);
    return {
      words: [`--url=${typed(form, "command")}`, ...headers],
      input: form.getAll("secret-value").join("\n"),
    };
  }
  const typedWords = splitWords(typed(form, "command"));
  const start = typedWords.findIndex((word) => !ASSIGNMENT.test(word));
  if (start < 0) throw new Error(t.noCommand);

  const values = form.getAll("secret-value").map(String);
  const secrets = form
    .getAll("secret-name")
    .map((name, at) => [String(name).trim(), values[at] ?? ""] as const);
  if (secrets.some(([name]) => !SECRET_NAME.test(name))) throw new Error(t.badSecret);

  const words: string[] = [];
  for (const [at, line] of [...linesOf(form.get("variables")), ...typedWords.slice(0, start)].entries()) {
    const [, name, value = ""] = ASSIGNMENT.exec(line) ?? [];
    if (name && looksSecret(name, value)) secrets.push([name, value]);
    else if (name) words.push(`--env=${line}`);
    else if (line) throw new Error(t.badVariable(at + 1));
  }
  words.push(...secrets.map(([name]) => `--secret=${name}`));
  words.push(...linesOf(form.get("reads")).flatMap((path) => (path ? `--read=${path}` : [])));
  return {
    words: [...words, "--", ...typedWords.slice(start)],
    input: secrets.map(([, value]) => value).join("\n"),
  };
}

/** For a registry's entry. What is left empty is not answered. The values of secrets go on standard input alone. */
function entryCommand(form: FormData): Adding {
  if (!form.has("way")) throw new Error(t.cannotRun);
  const words = [`--registry=${typed(form, "registry")}`, `--way=${typed(form, "way")}`];
  const secrets: string[] = [];
  form.forEach((value, name) => {
    const [, sort, key] = /^(set|secret):(.*)$/s.exec(name) ?? [];
    const given = linesOf(value).filter(Boolean);
    if (sort === "set") words.push(...given.map((line) => `--set=${key}=${line}`));
    if (sort === "secret" && given.length > 0) {
      words.push(`--secret=${key}`);
      secrets.push(String(value));
    }
  });
  return { words, input: secrets.join("\n") };
}
