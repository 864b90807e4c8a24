import type { ReportedEvent } from '#runs/events';
import type { ReportAnswer } from '#runs/report/report-run-events';

const BATCH_LENGTH = 2 * 1024 * 1024;

/** Reports events in batches that stay under the size limit. Gives the runs' UUIDs, and how many events were new. */
export async function sendEvents(
  send: (batch: ReportedEvent[]) => Promise<ReportAnswer>,
  events: Iterable<ReportedEvent>,
  onProgress?: (runs: number) => void,
): Promise<{ runs: string[]; accepted: number }> {
  const runs = new Set<string>();
  const batch: ReportedEvent[] = [];
  let [accepted, length] = [0, 0];
  const flush = async (): Promise<void> => {
    const answer = await send(batch.splice(0));
    for (const uuid of Object.values(answer.runs)) runs.add(uuid);
    accepted += answer.accepted;
    length = 0;
    onProgress?.(runs.size);
  };
  for (const event of events) {
    batch.push(event);
    if ((length += JSON.stringify(event).length) > BATCH_LENGTH) await flush();
  }
  if (batch.length > 0) await flush();
  return { runs: [...runs], accepted };
}
