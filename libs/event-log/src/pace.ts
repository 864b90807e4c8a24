import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/**
 * Gives what long work awaits between its steps, so that calls are answered meanwhile. The work gets as much time as
 * everything else last took, so a busy server cannot starve it. It throws once the signal is aborted.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let until = performance.now() + SLICE_MS;
  return async () => {
    signal?.throwIfAborted();
    const left = performance.now();
    if (left < until) return;
    await nextTurn();
    until = performance.now() + Math.max(SLICE_MS, performance.now() - left);
  };
}
