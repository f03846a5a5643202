export default { base: "./", esbuild: { jsx: "automatic" }, build: { target: "es2022" }, logLevel: "error" };
