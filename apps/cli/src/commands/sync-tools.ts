import type { SyncAnswer } from '#agents/outside/sync-external-tools';
import { ROOMY, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { print, printJson } from '../terminal.js';

export async function syncTools(
  settings: Settings,
  { dryRun, json }: { dryRun?: boolean; json?: boolean },
  service: string,
): Promise<void> {
  const answer = await withCalls(settings, (call) =>
    call<SyncAnswer>('sync_external_tools', { external_service_uuid: service, body: { dryRun, ...ROOMY } }),
  );
  if (json) return printJson(answer);
  const { added, changed, removed, skipped, unchanged } = answer.counts;
  print(
    ...(['added', 'changed', 'removed'] as const).flatMap((how) => answer[how].map((name) => `${how} ${name}`)),
    ...answer.skipped.map(({ upstream, reason }) => `skipped ${upstream}: ${reason}`),
    `${added} added, ${changed} changed, ${removed} removed, ${skipped} skipped, ${unchanged} unchanged.${dryRun ? ' Nothing was stored.' : ''}`,
    ...answer.hints,
  );
}
