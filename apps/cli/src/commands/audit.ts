import type { AuditRow } from '#access/query-audit';
import type { Page } from '#operations/paging';
import { ROOMY, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { clock, localZone, note, plainJson, print, printJson, table } from '../terminal.js';

export async function audit(settings: Settings, { json, ...filter }: { json?: boolean }): Promise<void> {
  const timezone = localZone();
  const page = await withCalls(settings, (call) =>
    call<Page<AuditRow>>('query_audit', { body: { ...filter, timezone, ...ROOMY } }),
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
