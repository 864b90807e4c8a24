import { metastreamOf } from '@eventstore/db-client';
import { asJson } from './entries.js';
import type { Start } from './entries.js';
import { NO_STREAM } from './server.js';
import type { Server } from './server.js';

interface Settings {
  /** "Truncate before": reads of the stream leave out earlier numbers, and a scavenge removes them. */
  $tb?: number;
  runlensFirst?: number;
}

/** The metadata of a truncation that Runlens made, which tells it from an operator's. */
export interface Signature {
  runlens?: true;
}

export function isAfter(one: Start, other: Start): boolean {
  return one.start > other.start || (one.start === other.start && one.first > other.first);
}

/**
 * Moves the server's start of a stream, never backward, and keeps its other settings. `prepare` is called first unless
 * that is done already, so a truncation that is found done had its preparation too.
 */
export async function truncate(server: Server, name: string, to: Start, prepare?: () => Promise<void>): Promise<void> {
  for (let tries = 1; ; tries++) {
    const [last] = await server.read(metastreamOf(name), { backward: true, count: 1 });
    const settings = (last?.isJson ? last.data : {}) as Settings;
    if (!isAfter(to, { start: settings.$tb ?? 0, first: settings.runlensFirst ?? 1 })) return;
    if (tries === 1) await prepare?.();
    const signature: Signature = { runlens: true };
    const event = asJson('$metadata', { ...settings, $tb: to.start, runlensFirst: to.first }, signature);
    const expected = last ? Number(last.revision) : NO_STREAM;
    if ((await server.append(metastreamOf(name), expected, [event])) !== undefined) return;
  }
}
