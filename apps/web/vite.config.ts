import { defineConfig, type Plugin } from "vite";

const agent = process.env.NOMAD_ADDR ?? "http://127.0.0.1:4646";

// The content security policy allows no inline styles. xterm.js makes two kinds, and has no option not to, so the
// build rewrites both to use the CSS object model, which the policy allows.
const rewrites: [RegExp, string][] = [
  // src/pages/allocations/terminal-session.ts defines this element.
  [/\.createElement\("style"\)/g, '.createElement("adopted-style")'],
  [/(\w+)\.setAttribute\("style",/g, 'Reflect.set($1.style,"cssText",'],
];

const xtermPolicy: Plugin = {
  name: "xterm-policy",
  transform(code, id) {
    if (!id.endsWith("/@xterm/xterm/lib/xterm.mjs")) return null;
    for (const [pattern, replacement] of rewrites) {
      if (code.search(pattern) < 0) this.error(`xterm.js no longer has ${pattern.source}`);
      code = code.replace(pattern, replacement);
    }
    return { code, map: null };
  },
};

export default defineConfig({
  base: "/ui/",
  plugins: [xtermPolicy],
  build: {
    target: "es2022",
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
  // For `npm run dev`. The page's Host is kept, so the agent sees its own origin.
  server: { proxy: { "/v1": { target: agent, ws: true, changeOrigin: false } } },
});
