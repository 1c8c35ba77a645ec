"""A real Docker engine and registry inside the scenario's own namespaces, with busybox images."""

import contextlib
import io
import json
import os
import re
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from pathlib import Path

from harness import cgroups
from harness.checks import until
from harness.jobs import IDLE, block
from harness.lab import Lab

IMAGE = "busybox:1"
PAUSE = "pause:1"
REGISTRY = "127.0.0.1:5999"
SKIPPED = 77


def need(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name)]:
        print(f"The tests with containers are skipped: they need {' and '.join(missing)} on the PATH.")
        sys.exit(SKIPPED)


def busybox_tar(mark: str = "") -> bytes:
    """A root folder. Images made with different marks have different layers."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(os.path.realpath(str(shutil.which("busybox"))), "bin/busybox")
        for name in subprocess.check_output(["busybox", "--list"], text=True).split():
            if name != "busybox":
                link = tarfile.TarInfo(f"bin/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                archive.addfile(link)
        note = tarfile.TarInfo("mark")
        note.size = len(mark)
        archive.addfile(note, io.BytesIO(mark.encode()))
    return packed.getvalue()


def container(
    script: str = IDLE,
    *inner: str,
    name: str = "main",
    memory: int = 64,
    config: str = "",
    image: str = IMAGE,
    driver: str = "docker",
    **attributes: object,
) -> str:
    """A task that runs a shell script in a container. `config` adds HCL to its config block."""
    resources = [] if any(each.startswith("resources") for each in inner) else [block("resources", memory=memory)]
    return block(
        f'task "{name}"',
        block("config", config, image=image, command="sh", args=["-c", script]),
        *resources,
        *inner,
        driver=driver,
        **{"kill_timeout": "100ms", **attributes},
    )


class Daemon:
    """A process that a scenario can stop, start, and make hang."""

    def __init__(self, lab: Lab, name: str, command: list[str]) -> None:
        self.log, self.command = lab.folder / f"{name}.log", command
        lab.helpers.append(self.kill)

    def launch(self) -> None:
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Engine(Daemon):
    """Start it before the clients, which find it by their environment. It has IMAGE and PAUSE."""

    def __init__(self, lab: Lab, name: str, command: list[str], fixed_paths: list[str]) -> None:
        need(command[0], "docker", "busybox")
        self.folder, self.socket = lab.folder / name, lab.folder / f"{name}.sock"
        self.folder.mkdir()
        # These mounts are the scenario's alone, and keep the engine apart from the machine's own.
        for fixed in fixed_paths:
            Path(fixed).mkdir(exist_ok=True)
            subprocess.run(["mount", "-t", "tmpfs", "none", fixed], check=True)
        super().__init__(lab, name, command)
        self.start()
        self.make_image(IMAGE)
        self.make_image(PAUSE, "", '--change=CMD ["sh", "-c", "trap exit TERM; sleep 86400 & wait"]')

    def start(self) -> None:
        self.launch()

        def answers() -> bool:
            assert self.process.poll() is None, f"the engine exited: {self.log.read_text()[-600:]}"
            with socket.socket(socket.AF_UNIX) as line:
                line.connect(str(self.socket))
                line.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
                return b"200 OK" in line.recv(100)

        until(answers, "answer from the engine", 60)

    def restart(self) -> None:
        self.process.terminate()
        self.process.wait(60)
        self.start()

    def kill(self) -> None:
        """Removes the containers too, whose cgroups would outlast the scenario."""
        if self.process.poll() is None and (left := self.cli("ps", "--all", "--quiet").split()):
            subprocess.run(["docker", f"--host=unix://{self.socket}", "rm", "--force", *left], capture_output=True)
        super().kill()

    def cli(self, *words: str, stdin: bytes = b"") -> str:
        command = ["docker", f"--host=unix://{self.socket}", f"--config={self.folder}/cli", *words]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
        assert done.returncode == 0, f"`docker {' '.join(words)}` failed: {done.stderr.decode()[-400:]}"
        return done.stdout.decode()

    def make_image(self, name: str, mark: str = "", *options: str) -> None:
        self.cli("import", *options, "-", name, stdin=busybox_tar(mark))

    def containers(self) -> list[str]:
        """The names of all, running or not."""
        return sorted(self.cli("ps", "--all", "--format={{.Names}}").split())

    def images(self) -> list[str]:
        return sorted(self.cli("images", "--format={{.Repository}}:{{.Tag}}").split())

    def inspect(self, name: str) -> dict:
        return dict(json.loads(self.cli("inspect", name))[0])


class Podman(Engine):
    CONFIG = block('plugin "nomad-driver-podman"')

    def __init__(self, lab: Lab) -> None:
        options = [f"--root={lab.folder}/podman/data", "--cgroup-manager=cgroupfs", "--events-backend=file"]
        options.append("--runtime=runc")  # crun refuses a host with controllers in both versions of cgroups.
        command = [
            "podman",
            "--remote=false",
            *options,
            "system",
            "service",
            "--time=0",
            f"unix://{lab.folder}/podman.sock",
        ]
        super().__init__(lab, "podman", command, ["/run", "/dev/shm", "/var/lib/cni", "/var/lib/containers"])

    def kill(self) -> None:
        super().kill()
        # Its parent cgroup cannot be chosen. Whatever else uses it keeps it from being removed.
        for folder in cgroups.beneath("libpod_parent"):
            with contextlib.suppress(OSError):
                folder.rmdir()


class Docker(Engine):
    def __init__(self, lab: Lab) -> None:
        places = {"data-root": "data", "exec-root": "exec", "pidfile": "pid"}
        options = [f"--{option}={lab.folder}/docker/{name}" for option, name in places.items()]
        command = [
            "dockerd",
            *options,
            f"--host=unix://{lab.folder}/docker.sock",
            f"--cgroup-parent=/{lab.folder.name}",
        ]
        super().__init__(lab, "docker", command, ["/run", "/etc/docker"])

    @staticmethod
    def config(*inner: str, **attributes: object) -> str:
        """For a client's `top`, so that a group's network is made from PAUSE."""
        return block('plugin "docker"', block("config", *inner, infra_image=PAUSE, **attributes))


class Registry(Daemon):
    """Serves at REGISTRY, to the user "ada" with the password "secret" alone."""

    USERS = "ada:$2b$04$YHO/YjX18ByFQ9GbE4Du2.rCO4rv8amX2ukm/oCHxZuQQb4wP3YUi\n"

    def __init__(self, lab: Lab, docker: Docker) -> None:
        need("docker-registry")
        self.docker = docker
        folder = lab.folder / "registry"
        folder.mkdir()
        (folder / "users").write_text(self.USERS)
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder)}},
            "http": {"addr": REGISTRY},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
        }
        (folder / "config.yml").write_text(json.dumps(settings))
        super().__init__(lab, "registry", ["docker-registry", "serve", str(folder / "config.yml")])
        self.launch()
        host, port = REGISTRY.split(":")
        until(lambda: socket.create_connection((host, int(port))), "registry").close()
        docker.cli("login", "--username=ada", "--password-stdin", REGISTRY, stdin=b"secret")

    def publish(self, name: str, mark: str) -> str:
        """Puts an image in the registry and not in the engine, and returns its whole name."""
        image = f"{REGISTRY}/{name}"
        self.docker.make_image(image, mark)
        self.docker.cli("push", image)
        self.docker.cli("rmi", image)
        return image


class Gate(socketserver.ThreadingUnixStreamServer):
    """Stands before the engine, notes each request, and can hold one back."""

    daemon_threads = True

    def __init__(self, lab: Lab, docker: Docker) -> None:
        self.engine, self.endpoint = str(docker.socket), f"unix://{lab.folder}/gate.sock"
        self.requests: list[str] = []
        self.trap: re.Pattern[str] | None = None
        self.caught, self.released, self.answered = threading.Event(), threading.Event(), threading.Event()
        self.holds_reply = False
        super().__init__(str(lab.folder / "gate.sock"), _Relay)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def hold(self, pattern: str, *, reply: bool = False) -> None:
        """Holds the next request that matches, or else its reply, and sets `caught`."""
        self.caught, self.released, self.answered = threading.Event(), threading.Event(), threading.Event()
        self.holds_reply, self.trap = reply, re.compile(pattern)

    def release(self) -> None:
        """Lets it through, even if its sender has gone, and waits for the engine's reply."""
        self.released.set()
        assert self.answered.wait(30), "the engine did not answer the request that was held"


class _Relay(socketserver.BaseRequestHandler):
    server: Gate

    def handle(self) -> None:
        self.held: tuple[threading.Event, threading.Event, threading.Event, bool] | None = None
        with socket.socket(socket.AF_UNIX) as engine, contextlib.suppress(OSError):
            engine.connect(self.server.engine)
            threading.Thread(target=self.pass_replies, args=(engine,), daemon=True).start()
            while data := self.request.recv(1 << 16):
                self.look_at(data)
                engine.sendall(data)
                if self.held:
                    self.held[2].wait(30)
            engine.shutdown(socket.SHUT_RDWR)

    def look_at(self, data: bytes) -> None:
        gate = self.server
        if not (line := re.match(rb"([A-Z]+ /\S*) HTTP/1.1\r\n", data)):
            return
        gate.requests.append(line[1].decode())
        if gate.trap and gate.trap.search(line[1].decode()):
            gate.trap = None
            self.held = (gate.caught, gate.released, gate.answered, gate.holds_reply)
            if not gate.holds_reply:
                gate.caught.set()
                self.held[1].wait()

    def pass_replies(self, engine: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := engine.recv(1 << 16):
                if self.held:
                    caught, released, answered, _ = self.held
                    answered.set()
                    caught.set()
                    released.wait()
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
