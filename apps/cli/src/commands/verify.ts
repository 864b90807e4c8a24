import { checkHoldsStore } from '#instance/data-folder';
import type { Verdict } from '#instance/integrity';
import type { Rebuilt } from '#instance/integrity-operations';
import { RESTORE_HINT } from '#instance/storage-refusal';
import { ROOMY, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { plainJson, print, printJson, table } from '../terminal.js';

async function linesOf({ ok, log, views, drift, hasMore }: Verdict): Promise<string[]> {
  if (ok) return ['The event log is sound, and the views agree with it.'];
  if (log.length > 0) return ['The event log is damaged:', ...log.map((line) => `  ${line}`), RESTORE_HINT];
  const rows = drift.map(({ in: place, part, row, problem, fields }) => [
    place,
    part,
    plainJson(row).slice(1, -1),
    fields?.length ? `${problem}: ${fields.join(', ')}` : problem,
  ]);
  return [
    'The event log is sound, but the views do not agree with it.',
    ...views.map((line) => `  ${line}`),
    ...(rows.length > 0 ? await table(['IN', 'VIEW', 'ROW', 'DRIFT'], rows) : []),
    ...(hasMore ? ['More rows differ.'] : []),
    'To mend them, run: runlens rebuild',
  ];
}

export async function verify(settings: Settings, { json }: { json?: boolean }): Promise<number> {
  if (!settings.url) checkHoldsStore(settings);
  const verdict = await withCalls(settings, (call) => call<Verdict>('verify_store', ROOMY));
  if (json) printJson(verdict);
  else print(...(await linesOf(verdict)));
  return verdict.ok ? 0 : 1;
}

export async function rebuild(settings: Settings, { json }: { json?: boolean }): Promise<void> {
  if (!settings.url) checkHoldsStore(settings);
  const answer = await withCalls(settings, (call) => call<Rebuilt>('rebuild_views', {}));
  if (json) printJson(answer);
  else print(`Rebuilt the views in ${(answer.durationMs / 1000).toFixed(1)} s.`);
}
