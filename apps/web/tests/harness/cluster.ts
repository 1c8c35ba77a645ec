import { expect } from "@playwright/test";
import { setting } from "./settings";

export interface AllocationStub {
  ID: string;
  Name: string;
  NodeID: string;
  NodeName: string;
  ClientStatus: string;
  DesiredStatus: string;
  JobVersion: number;
}

/** The real cluster behind the pages, as its manager sees it. */
export class Cluster {
  readonly address = setting("TROUPE_WEB_ADDRESS");
  /** Empty unless ACLs are on. */
  readonly managementToken = setting("TROUPE_WEB_TOKEN");
  /** A folder that both tests and tasks can write, so that a test sets a task's pace. */
  readonly out = `${setting("TROUPE_WEB_SCRATCH")}/out`;

  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const reply = await fetch(this.address + path, {
      method,
      headers: { "X-Nomad-Token": this.managementToken },
      body: body === undefined ? null : JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${String(reply.status)} ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  get<T>(path: string): Promise<T> {
    return this.call<T>("GET", path);
  }

  put<T>(path: string, body?: unknown): Promise<T> {
    return this.call<T>("PUT", path, body);
  }

  /** Submits a job file. */
  async run(hcl: string): Promise<void> {
    const parsed = await this.put("/v1/jobs/parse", { JobHCL: hcl, Canonicalize: true });
    await this.put("/v1/jobs", { Job: parsed, Submission: { Source: hcl, Format: "hcl2" } });
  }

  /** Waits until exactly `count` allocations of a job have this status, and returns them by name. */
  async allocations(
    id: string,
    status = "running",
    count = 1,
  ): Promise<[AllocationStub, ...AllocationStub[]]> {
    let found: AllocationStub[] = [];
    const look = async () => {
      const all = await this.get<AllocationStub[]>(`/v1/job/${encodeURIComponent(id)}/allocations`);
      found = all.filter((each) => each.ClientStatus === status);
      return found.length;
    };
    await expect.poll(look, { intervals: [100] }).toBe(count);
    return found.sort((a, b) => a.Name.localeCompare(b.Name)) as [AllocationStub, ...AllocationStub[]];
  }

  /** The secret of a new token that holds one policy. */
  async token(name: string, rules: string): Promise<string> {
    await this.put(`/v1/acl/policy/${name}`, { Name: name, Rules: rules });
    const made = await this.put<{ SecretID: string }>("/v1/acl/token", {
      Name: name,
      Type: "client",
      Policies: [name],
    });
    return made.SecretID;
  }
}

/** A job file whose group `app` has a task `main` that runs a shell script. The rest is HCL to add at each level. */
export function jobFile(
  id: string,
  script = "exec sleep 600",
  { job = "", group = "", task = "" } = {},
): string {
  return `job ${JSON.stringify(id)} {
  ${job}
  group "app" {
    ${group}
    task "main" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", ${JSON.stringify(script)}]
      }
      resources {
        cpu    = 50
        memory = 64
      }
      ${task}
    }
  }
}
`;
}
