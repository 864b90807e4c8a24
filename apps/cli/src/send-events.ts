import type { ReportedEvent } from '#runs/events';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { Call } from './connect.js';

const BATCH_LENGTH = 2 * 1024 * 1024;

/** Reports events in requests that stay under the size limit. Gives the runs' UUIDs, and how many events were new. */
export async function sendEvents(
  call: Call,
  events: Iterable<ReportedEvent>,
): Promise<{ runs: string[]; accepted: number }> {
  const runs = new Set<string>();
  let accepted = 0;
  let body = '';
  const flush = async (): Promise<void> => {
    const answer = await call<ReportAnswer>('report_run_events', { body });
    for (const uuid of Object.values(answer.runs)) runs.add(uuid);
    accepted += answer.accepted;
    body = '';
  };
  for (const event of events) {
    body += `${JSON.stringify(event)}\n`;
    if (body.length > BATCH_LENGTH) await flush();
  }
  if (body) await flush();
  return { runs: [...runs], accepted };
}
