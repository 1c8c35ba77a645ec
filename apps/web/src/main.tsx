// The shared styles come first, so that a page's own can override them.
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/shell.css";

import { render } from "preact";
import { LocationProvider } from "preact-iso";
import { App } from "./shell/app";
import { canonicalPath } from "./shell/paths";

history.replaceState(null, "", canonicalPath(location.pathname) + location.search + location.hash);

const root = document.getElementById("app");
if (root) {
  render(
    <LocationProvider scope="/ui/">
      <App />
    </LocationProvider>,
    root,
  );
}
