import type { SourceRow } from '#sources/sync/source-operations';
import { allPages, withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { clock, localZone, paint, print, printJson, table } from '../terminal.js';

function remarksOn({ slug, error, withoutTeam, unreadable }: SourceRow): string[] {
  const listed = (what: string, total: number, names: string[]): string[] =>
    total > 0
      ? [`${slug}, ${what}: ${names.join(', ')}${total > names.length ? ` and ${total - names.length} more` : ''}`]
      : [];
  return [
    ...(error ? [`${slug}, last error: ${error}`] : []),
    ...listed('with no team', withoutTeam.total, withoutTeam.entities),
    ...listed('with CI turned off or closed to the token', unreadable?.total ?? 0, unreadable?.repositories ?? []),
  ];
}

export async function sources(settings: Settings, { json }: { json?: boolean }): Promise<void> {
  const items = await withCalls(settings, (call) => allPages<SourceRow>(call, 'list_sources', {}));
  if (json) return printJson({ items, total: items.length });
  if (items.length === 0) return print('No source is connected. Connect one with: runlens sync github OWNER --save');
  const time = clock(localZone());
  const rows = items.map(({ slug, type, repositories, lastSyncAt, lastWebhookAt, stale, error }) => [
    slug,
    type,
    String(repositories),
    ...[lastSyncAt, lastWebhookAt].map((at) => (at ? time(at) : 'never')),
    stale ? paint('red', 'stale') : error ? paint('yellow', 'failing') : paint('green', 'current'),
  ]);
  const remarks = items.flatMap(remarksOn);
  const header = ['SOURCE', 'TYPE', 'REPOSITORIES', 'LAST SYNC', 'LAST WEBHOOK', 'STATE'];
  return print(...(await table(header, rows)), ...(remarks.length > 0 ? ['', ...remarks] : []));
}
