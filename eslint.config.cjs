// CommonJS, so that NODE_PATH can supply the packages that tests/tools pins.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  // ui/ has its own rules.
  { ignores: ["target/", "ui/", "examples/cards/*/dist/", "hosts/card-host/runtime/dist/", "tests/states/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  // Cards, and their SDK, run in a page.
  {
    files: ["examples/cards/**/*.js", "hosts/card-host/sdk/*.js", "tests/cards/**/*.js", "cli/src/author/template/*.js"],
    languageOptions: { globals: globals.browser },
  },
];
