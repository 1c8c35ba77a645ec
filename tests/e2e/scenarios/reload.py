"""An agent's log settings, and what SIGHUP does with a changed config."""

import json
import signal

from harness.checks import becomes, has, lines, same
from harness.cluster import Agent
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario


def hang_up(agent: Agent, config: str, awaited: str) -> str:
    """Gives the agent a new config, and returns what it prints up to the awaited words."""
    output = agent.folder / "agent.log"
    start = len(output.read_text())
    (agent.folder / "agent.hcl").write_text(config)
    agent.process.send_signal(signal.SIGHUP)
    becomes(lambda: awaited in output.read_text()[start:], True)
    return output.read_text()[start:]


@scenario
def sighup_applies_what_it_can(lab: Lab) -> None:
    """Log settings change at once, the rest is named, and a bad config changes nothing."""
    [client] = lab.up(client="disable_remote_exec = true")
    lab.run(job("web", group(task())))
    [alloc] = lab.running("web")
    pids = lab.pids("web", 1)
    first = (client.folder / "agent.hcl").read_text()
    verbose = first.replace('"WARN"', '"debug"')

    for broken, cause in (("colour = 1", "colour"), ('log_file = "/dev/null/log"', "log_file")):
        has(hang_up(client, verbose + broken, cause), "nothing has changed")
        same(client.get("/v1/agent/self")["config"]["LogLevel"], "warn")

    weaker = verbose.replace("disable_remote_exec = true", "") + block("consul", token="hush")
    said = hang_up(client, weaker, "reloaded the config")
    has(said, "applied log_level", "client.disable_remote_exec has changed", "consul.token has changed")
    same((said.count("needs a restart"), "hush" in said), (2, False))
    same(client.get("/v1/agent/self")["config"]["LogLevel"], "debug")
    has(lab.cli("alloc", "exec", alloc["ID"], "true", code=1), "disable_remote_exec")
    assert "restart" not in hang_up(client, verbose, "reloaded the config")
    same(lab.pids("web", 1), pids)


@scenario
def log_file_in_json(lab: Lab) -> None:
    """The file gets JSON lines, is opened again on SIGHUP, and rotates within its limits."""
    folder = lab.out / "logs"
    lab.up(0, top=f'log_json = true\nlog_file = "{folder}/"\n')
    config = (lab.api.folder / "agent.hcl").read_text().replace('"WARN"', '"debug"')
    hang_up(lab.api, config, "reloaded the config")
    lab.status('/v1/say"this')
    last = json.loads(lines(folder / "troupe.log")[-1])
    same((last["@level"], last["@message"]), ("debug", 'http: GET /v1/say"this'))

    (folder / "troupe.log").rename(folder / "troupe-moved.log")
    hang_up(lab.api, config + "log_rotate_bytes = 1000\nlog_rotate_max_files = 2\n", "log_rotate_bytes")
    for number in range(100):
        lab.status(f"/v1/{number}")
    rotated = sorted(folder.glob("troupe-[0-9]*.log"))
    same(len(rotated), 2)
    files = [*rotated, folder / "troupe.log"]
    assert all(file.stat().st_size <= 1000 for file in files) and (folder / "troupe-moved.log").exists()
    numbers = [int(json.loads(line)["@message"].rpartition("/")[2]) for file in files for line in lines(file)]
    same(numbers, list(range(numbers[0], 100)))
