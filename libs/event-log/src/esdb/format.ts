import { FORMAT_VERSION } from '../event-log.js';
import { LogDamaged, NewerFormat } from '../storage-errors.js';
import { asJson } from './entries.js';
import { tagOf } from './places.js';
import type { Place } from './places.js';
import { NO_STREAM } from './server.js';
import type { Server } from './server.js';

/** What an older server gives as the position of an event that is read from its stream. */
const NO_POSITION = 2n ** 64n - 1n;

/** Makes the store if it is new, and gives the place before its first event, however much else the server holds. */
export async function openStore(server: Server): Promise<Place> {
  // The right to read $all is one of its own, and is better missed now than at the first query.
  await server.newest();
  for (;;) {
    const marks = await server.read(server.names.format, { count: Infinity });
    const format = marks.length > 0 ? (marks.at(-1)!.data as { format?: unknown } | null)?.format : 0;
    if (typeof format !== 'number') throw new LogDamaged(server.where, `${server.names.format} names no format`);
    if (format > FORMAT_VERSION) throw new NewerFormat(server.where, format);
    if (format === FORMAT_VERSION) {
      const { position } = marks[0]!;
      const start = position && position.commit !== NO_POSITION ? position : { commit: 0n, prepare: 0n };
      return { store: tagOf(marks[0]!), position: start, event: '', cuts: 0, resume: 0 };
    }
    const mark = asJson('RunlensFormatSet', { format: FORMAT_VERSION });
    await server.append(server.names.format, Number(marks.at(-1)?.revision ?? NO_STREAM), [mark]);
  }
}
