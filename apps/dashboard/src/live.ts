import { useEffect, useState } from 'react';
import { Refusal } from '#operations/refusal';
import { rest } from './api.js';
import { queries } from './queries.js';

const CALM_MS = 1000;
const RETRY_MS = 3000;

export type Liveness = 'live' | 'offline' | 'off';

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** An answer that is already on its way may predate the change, so it is waited for and then asked for again. */
async function refresh(): Promise<void> {
  const live = { queryKey: ['live'] };
  if (queries.isFetching(live) > 0)
    await queries.refetchQueries({ ...live, fetchStatus: 'fetching' }, { cancelRefetch: false });
  await queries.invalidateQueries(live, { cancelRefetch: false });
}

/** A browser gives a host only six connections, so a hidden tab holds none. */
async function follow(signal: AbortSignal, tell: (state: Liveness) => void): Promise<void> {
  const changes = (body: object): Promise<{ position: string }> =>
    rest({ path: '/process-runs/changes', body, signal });
  for (let first = true; !signal.aborted; first = false) {
    try {
      // Only that something changed matters, so each round starts from the present and asks everything again.
      const { position } = await changes({ timeoutSeconds: 0 });
      tell('live');
      if (!first) await refresh();
      await pause(CALM_MS);
      await changes({ position, limit: 1, timeoutSeconds: 30 });
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status === 403) return tell('off');
      tell('offline');
      await pause(RETRY_MS);
    }
  }
}

/** Keeps the answers that were asked for as `live` up to date. */
export function useLive(): Liveness {
  const [state, setState] = useState<Liveness>('live');
  useEffect(() => {
    let stop = new AbortController();
    const restart = (): void => {
      stop.abort();
      stop = new AbortController();
      if (!document.hidden) void follow(stop.signal, setState);
    };
    restart();
    document.addEventListener('visibilitychange', restart);
    return () => {
      stop.abort();
      document.removeEventListener('visibilitychange', restart);
    };
  }, []);
  return state;
}
