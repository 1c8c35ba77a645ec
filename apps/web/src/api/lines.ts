/** Reads a reply that is a line of JSON after another, until it ends. */
export async function* jsonLines<T>(reply: Response): AsyncGenerator<T> {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const [end = "", ...later] = chunk.value.split("\n");
    const lines = [unfinished + end, ...later];
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line) yield JSON.parse(line) as T;
  }
}
