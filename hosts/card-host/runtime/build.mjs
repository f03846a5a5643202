// Bundles the runtime into dist/: main.js, and the parts of Intl that main.js loads when a card first uses them.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";

import { build } from "esbuild";

const LANGUAGES = ["en", "ru", "zh"];
const TRANSLATED = ["PluralRules", "NumberFormat", "DateTimeFormat", "RelativeTimeFormat", "ListFormat"];
const EXPORTS = { RelativeTimeFormat: "default", ListFormat: "default" };

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const common = { bundle: true, format: "esm", target: "es2023", minifyWhitespace: true, minifySyntax: true };

/** What happy-dom has for the network, for loading scripts and for working out styles. The runtime has its own. */
const UNUSED = new RegExp(
  "/(Fetch|SyncFetch|ResourceFetch|XMLHttpRequest|WebSocket|Request|Response|FileReader|ModuleFactory|" +
    "ECMAScriptModule|JavaScriptCompiler|CSSParser|CSSStyleDeclaration|CSSComputedStyle|" +
    "CSSStyleDeclarationComputedStyle|Animation|KeyframeEffect|OffscreenCanvas)\\.js$",
);
const NODE =
  /^(node:)?(buffer|buffer-image-size|child_process|crypto|fs|https?|net|path|perf_hooks|stream|stream\/web|url|util|vm|ws|zlib)$/;

const withoutNode = {
  name: "without-node",
  setup(bundle) {
    bundle.onResolve({ filter: NODE }, () => ({ path: here("src/dom/node.ts") }));
    bundle.onResolve({ filter: UNUSED }, () => ({ path: here("src/dom/unused.ts") }));
  },
};

const chunk = (name, contents) =>
  build({ ...common, stdin: { contents, resolveDir: here(".") }, outfile: here(`dist/${name}.js`) });

/** FormatJS ships a locale as a script that hands its data to the class. */
function localeData(name, language) {
  let found;
  const script = readFileSync(
    here(`node_modules/@formatjs/intl-${name.toLowerCase()}/locale-data/${language}.js`),
    "utf8",
  );
  runInNewContext(script, { Intl: { [name]: { __addLocaleData: (data) => (found = data) } } });
  if (name === "DateTimeFormat") {
    // Other calendars and the names of zones are most of the data, and of the time that it takes to load.
    const { data } = found;
    Object.assign(data, {
      ca: ["gregory"],
      formats: { gregory: data.formats.gregory },
      calendarData: undefined,
    });
    data.timeZoneName = { UTC: data.timeZoneName.UTC };
  }
  const json = JSON.stringify(found);
  const rule = found.data.fn ? `locale.data.fn = ${found.data.fn};` : "";
  return `const locale = JSON.parse(${JSON.stringify(json)}); ${rule} export default locale;`;
}

for (const name of TRANSLATED) {
  await chunk(
    name,
    `export { ${EXPORTS[name] ?? name} as default } from "@formatjs/intl-${name.toLowerCase()}";`,
  );
  for (const language of LANGUAGES)
    writeFileSync(here(`dist/${name}-${language}.js`), localeData(name, language));
}
await chunk("Locale", `export { Locale as default } from "@formatjs/intl-locale";`);
await chunk("zones", `import "@formatjs/intl-datetimeformat/add-all-tz.js"; export default null;`);
// Last, since its date tells the scripts that the whole is up to date.
await build({
  ...common,
  entryPoints: [here("src/main.ts")],
  outfile: here("dist/main.js"),
  plugins: [withoutNode],
  define: { "process.platform": `"linux"`, "process.arch": `"x64"` },
});
