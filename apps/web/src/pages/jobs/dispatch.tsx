import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { put, route } from "../../api/client";
import type { Job } from "../../api/jobs";
import { links, navigate } from "../../shell/links";
import { Dialog, Field, format } from "../../ui";

const largestPayload = 16 * 1024;

async function encoded(payload: Blob): Promise<string> {
  if (payload.size > largestPayload) {
    throw new Error(
      `The payload has ${format.count(payload.size)} bytes, and the limit is ${format.count(largestPayload)}.`,
    );
  }
  return btoa(String.fromCharCode(...new Uint8Array(await payload.arrayBuffer())));
}

export function DispatchDialog({ job, onClose }: { job: Job; onClose: () => void }): JSX.Element {
  const [meta, setMeta] = useState(new Map<string, string>());
  const [text, setText] = useState("");
  const [file, setFile] = useState<File>();
  const required = job.ParameterizedJob?.MetaRequired ?? [];
  const optional = job.ParameterizedJob?.MetaOptional ?? [];
  const payloadRule = job.ParameterizedJob?.Payload;
  const defaults = new Map(Object.entries(job.Meta ?? {}));

  async function dispatch(): Promise<void> {
    const body = {
      Meta: Object.fromEntries([...meta].filter(([, value]) => value)),
      Payload: await encoded(file ?? new Blob([text])),
    };
    const { Namespace: namespace } = job;
    const reply = await put<{ DispatchedJobID: string }>(route`/job/${job.ID}/dispatch`, body, { namespace });
    navigate(links.job(reply.DispatchedJobID, namespace));
  }

  return (
    <Dialog title={`Dispatch ${job.ID}`} action="Dispatch" onSubmit={dispatch} onClose={onClose}>
      <p class="muted">This runs the job once, as a child.</p>
      {[...required, ...optional].map((name) => (
        <Field key={name} label={required.includes(name) ? name : `${name} (optional)`}>
          <input
            required={required.includes(name)}
            placeholder={required.includes(name) ? undefined : defaults.get(name)}
            spellcheck={false}
            value={meta.get(name) ?? ""}
            onInput={(event) => setMeta(new Map(meta).set(name, event.currentTarget.value))}
          />
        </Field>
      ))}
      {payloadRule !== "forbidden" && (
        <>
          <Field label={payloadRule === "required" ? "Payload" : "Payload (optional)"}>
            <textarea
              class="mono"
              rows={4}
              required={payloadRule === "required"}
              disabled={file !== undefined}
              spellcheck={false}
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </Field>
          <Field label="Or send a file" hint={`At most ${format.bytes(largestPayload)}.`}>
            <input type="file" onChange={(event) => setFile(event.currentTarget.files?.[0])} />
          </Field>
        </>
      )}
    </Dialog>
  );
}
