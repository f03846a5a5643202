// The card is dist/: Vite copies the manifest there from public/.
export default { base: "./", esbuild: { jsx: "automatic" }, build: { target: "es2022" } };
