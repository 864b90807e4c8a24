import { eachPaced } from '#event-log/pace';
import type { Pace } from '#event-log/pace';
import type { Sealer } from '#event-log/sealer';
import type { Redactor } from '#evidence/redactor';
import type { LogBody, RunEvent } from '../events.js';
import type { Chunk } from '../logs/place-chunks.js';
import { logStreamOf } from '../logs/step-log.js';
import { reportedAttempt } from '../state/run-state.js';
import type { RunState } from '../state/run-state.js';
import type { CheckedEvent } from './check-event.js';
import { digest, stepFieldsOf } from './stored-form.js';

type LogEvent = CheckedEvent & LogBody;

/** Sorts log text by the try it belongs to, and adds to `fresh` a mark for each log that now starts earlier. */
export async function chunksByStream(
  run: RunState,
  events: CheckedEvent[],
  redactor: Redactor,
  sealer: Sealer,
  fresh: RunEvent[],
  pace: Pace,
): Promise<Map<string, Chunk[]>> {
  const tries = new Map<string, LogEvent[]>();
  const inOrder = events.filter((item) => item.type === 'LogAppended').toSorted((a, b) => a.at - b.at);
  await eachPaced(inOrder, pace, (event) => {
    const key = `${event.runAttempt} ${event.attempt} ${event.step}`;
    if (!tries.get(key)?.push(event)) tries.set(key, [event]);
  });
  const chunks = new Map<string, Chunk[]>();
  for (const list of tries.values()) {
    const { at, runAttempt } = list[0]!;
    const fields = stepFieldsOf(list[0]!, redactor);
    const stream = logStreamOf(run.uuid, runAttempt ?? 1, fields.step, fields.attempt ?? 1);
    const known = reportedAttempt(run, runAttempt ?? 1)
      ?.steps.get(fields.step)
      ?.tries.get(fields.attempt ?? 1);
    if (at < (known?.logStartedAt ?? Infinity)) {
      fresh.push({ type: 'LogStarted', ...fields, at, runAttempt, identity: digest(`${stream} ${at}`) });
    }
    chunks.set(stream, (chunks.get(stream) ?? []).concat(await chunksOf(list, sealer, pace)));
  }
  return chunks;
}

/** With neither id nor offset, equal lines in one request are all kept, and sending that request again adds none. */
async function chunksOf(events: LogEvent[], sealer: Sealer, pace: Pace): Promise<Chunk[]> {
  const seen = new Map<string, number>();
  const chunkOf = ({ text, offset, id, at }: LogEvent): Chunk => {
    const bytes = Buffer.from(text);
    if (offset !== undefined) return { bytes, offset, at };
    if (id !== undefined) return { bytes, identity: digest(`id ${id}`), at };
    const content = sealer.digest(`${at} ${text}`);
    seen.set(content, (seen.get(content) ?? 0) + 1);
    return { bytes, identity: `${content}${seen.get(content)}`, at };
  };
  const chunks: Chunk[] = [];
  await eachPaced(events, pace, (event) => chunks.push(chunkOf(event)));
  await pace();
  return chunks;
}
