import { defineConfig } from "vite";

const agent = process.env.NOMAD_ADDR ?? "http://127.0.0.1:4646";

export default defineConfig({
  base: "/ui/",
  build: {
    target: "es2022",
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
  // For `npm run dev`. The page's Host is kept, so the agent sees its own origin.
  server: { proxy: { "/v1": { target: agent, ws: true, changeOrigin: false } } },
});
