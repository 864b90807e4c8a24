import type { PurgeAnswer } from '#runs/retention/purge-run-logs';
import { withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { plural, print, printJson } from '../terminal.js';

export async function purge(settings: Settings, { json }: { json?: boolean }, run: string): Promise<void> {
  const answer = await withCalls(settings, (call) => call<PurgeAnswer>('purge_run_logs', { run_uuid: run }));
  if (json) printJson(answer);
  else print(`Purged ${plural(answer.logs, 'log')} and the messages of the run ${answer.uuid}.`, ...answer.hints);
}
