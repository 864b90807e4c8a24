import type { AuditRow } from '#access/query-audit';
import type { Page } from '#operations/paging';
import { ROOMY, withCalls } from '../connect.js';
import { boundOf } from '../run-filter.js';
import type { Settings } from '../settings.js';
import { clock, localZone, note, plainJson, print, printJson, table } from '../terminal.js';

interface Options {
  since?: string;
  until?: string;
  json?: boolean;
}

export async function audit(settings: Settings, { since, until, json, ...filter }: Options): Promise<void> {
  const timezone = localZone();
  const window = { since: boundOf('--since', since), until: boundOf('--until', until), timezone };
  const page = await withCalls(settings, (call) =>
    call<Page<AuditRow>>('query_audit', { body: { ...filter, ...window, ...ROOMY } }),
  );
  if (json) return printJson(page);
  const time = clock(timezone);
  const rows = page.items.map((row) => [
    time(row.at),
    row.user,
    row.tool,
    row.code ?? 'ok',
    String(row.durationMs),
    plainJson(row.arguments),
  ]);
  print(...(await table(['TIME', 'USER', 'TOOL', 'OUTCOME', 'MS', 'ARGUMENTS'], rows)));
  if (page.hasMore) note(`${page.returned} of ${page.total}. Go on with --offset.`);
}
