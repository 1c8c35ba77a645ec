"""Runs a command in a real terminal, and reads its screen."""

import os
import shlex
import subprocess
import time

from harness.checks import until
from harness.lab import Lab


class Terminal:
    """A tmux server of its own, with one pane. It ends with the scenario's process table."""

    def __init__(self, lab: Lab, *words: str, env: dict[str, str] | None = None) -> None:
        self._socket = str(lab.folder / f"tmux-{time.monotonic_ns()}")
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "TMUX")}
        self._env = {**inherited, "LC_ALL": "C.UTF-8", "NOMAD_ADDR": lab.api.address, **(env or {})}
        command = f"{shlex.join([lab.binary, *words])}; echo exit code $?; exec sleep 600"
        self._tmux("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", command)

    def _tmux(self, *words: str) -> str:
        return subprocess.check_output(["tmux", "-u", "-S", self._socket, *words], env=self._env, text=True)

    def press(self, *keys: str) -> None:
        """Sends keys by tmux's names for them. Any other word is typed."""
        for key in keys:
            self._tmux("send-keys", key)
            if key == "Escape":
                time.sleep(0.1)  # Or it would begin a sequence with the next key.

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def screen(self, *, styles: bool = False) -> str:
        return self._tmux("capture-pane", "-p", *(["-e"] if styles else []))

    def shows(self, *parts: str, without: str | None = None) -> str:
        """Waits until the screen has all of these at once, and returns it."""

        def matching() -> str | None:
            text = self.screen()
            return text if all(part in text for part in parts) and not (without and without in text) else None

        try:
            text = until(matching, "such screen")
        except TimeoutError:
            raise AssertionError(f"expected {parts} and not {without!r} on:\n{self.screen()}") from None
        if os.environ.get("E2E_SCREENS"):
            print(text)
        return text
