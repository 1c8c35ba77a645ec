import { useEffect, useState } from "preact/hooks";
import { ApiError, messageOf } from "./client";
import type { Live } from "./live";

type Loaded<T> = Pick<Live<T>, "data" | "error">;

const retryPause = 2000;

/** Loads what is too large to follow, and again only when `key` changes. The last data stays meanwhile. */
export function useOnce<T>(key: string, load: () => Promise<T>): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    let isWanted = true;
    async function attempt(): Promise<void> {
      try {
        const data = await load();
        if (isWanted) setLoaded({ data });
      } catch (thrown) {
        if (!isWanted) return;
        const error = thrown instanceof ApiError ? thrown : new ApiError(0, messageOf(thrown));
        setLoaded((last) => (error.mayPass ? { ...last, error } : { error }));
        if (error.mayPass) setTimeout(() => void (isWanted && attempt()), retryPause);
      }
    }
    void attempt();
    return () => void (isWanted = false);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- The key stands for what is loaded.
  }, [key]);
  return loaded;
}
