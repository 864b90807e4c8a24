import type { Catalog } from '#catalog/catalog';
import type { SyncedTool } from '#catalog/external-definitions';
import { isAdmin } from '#operations/caller';
import type { Caller } from '#operations/caller';
import { Optional, Required, flag, nested, text } from '#operations/fields';
import { canonicalJson, jsonBytes } from '#operations/json';
import type { Operation } from '#operations/operation';
import { Budgeted, fitRows } from '#operations/paging';
import { Refusal, invalid } from '#operations/refusal';
import { Line } from './line.js';
import type { OutsideServices, Service } from './service-access.js';
import { named, sift } from './synced-tools.js';
import type { Found, Skipped } from './synced-tools.js';
import { listUpstream } from './upstream.js';

const MAX_TOOLS = 500;
/** The list is one event, which every store must take. */
const MAX_BYTES = 800_000;

class SyncBody extends Budgeted {
  @Optional(flag, 'Store nothing.', false) dryRun!: boolean;
}

class SyncInput {
  @Required(text(), 'A service of the type mcp.') external_service_uuid!: string;
  @Optional(nested(SyncBody), '', {}) body!: SyncBody;
}

type Changes = Record<'added' | 'changed' | 'removed', string[]>;

export interface SyncAnswer extends Changes {
  dryRun: boolean;
  counts: Record<keyof Changes | 'skipped' | 'unchanged', number>;
  skipped: Skipped[];
  hints: string[];
}

function serviceFor(reference: string, { rights }: Caller, catalog: Catalog): Service {
  if (!isAdmin(rights)) throw new Refusal(403, 'FORBIDDEN', 'Syncing tools needs an admin.', 'Ask one.');
  const service = catalog.of('ExternalService').resolve(reference);
  if (service.type !== 'mcp') throw invalid(`${service.slug} is no MCP server.`, 'Name a service of the type mcp.');
  return service;
}

function changesOf(before: SyncedTool[], after: SyncedTool[]): Changes {
  const old = new Map(before.map((tool) => [tool.name, canonicalJson(tool)]));
  const names = after.map(({ name }) => name);
  return {
    added: names.filter((name) => !old.has(name)),
    changed: names.filter((name, i) => old.has(name) && old.get(name) !== canonicalJson(after[i])),
    removed: [...old.keys()].filter((name) => !names.includes(name)),
  };
}

function hintsOn({ slug }: Service, tools: Found[], catalog: Catalog): string[] {
  const holders = catalog
    .of('Collection')
    .all()
    .flatMap(({ external = [] }) => external.filter(({ service }) => service === slug));
  if (holders.length === 0) return [`No collection holds them. Add to one: external: [{service: ${slug}}]`];
  const missing = holders
    .flatMap(({ only = [] }) => only)
    .filter((name) => !tools.some(({ upstream }) => upstream === name));
  return missing.length > 0
    ? [`A collection's only names tools that are not there: ${missing.slice(0, 5).join(', ')}.`]
    : [];
}

export const syncExternalTools: Operation<
  SyncInput,
  OutsideServices & { catalog: Catalog; operations: readonly Operation[] }
> = {
  name: 'sync_external_tools',
  description:
    'Ask another MCP server for its tools, with your credentials, and store them. Collections serve the stored list until the next sync.',
  kind: 'write',
  idempotent: true,
  destructive: true,
  outside: true,
  collection: 'admin',
  permission: 'manage:definitions',
  route: { method: 'POST', path: '/external-services/:external_service_uuid/sync' },
  input: SyncInput,
  async handle(
    { external_service_uuid: reference, body: { dryRun, maxBytes } },
    caller,
    services,
  ): Promise<SyncAnswer> {
    const { catalog } = services;
    const asked = serviceFor(reference, caller, catalog);
    const line = new Line(asked, false, caller, services);
    // Everyone will read these, and they were fetched with this caller's credential.
    const listed = line.redactor.knownIn(await listUpstream(line));
    const tooLarge = new Refusal(
      413,
      'TOO_LARGE',
      `${asked.slug} has more than ${MAX_TOOLS} tools, or ${MAX_BYTES} bytes of them.`,
      'Have the server offer fewer.',
    );
    if (listed.length > MAX_TOOLS) throw tooLarge;
    const { found, skipped } = sift(listed);
    if (jsonBytes(found) > MAX_BYTES) throw tooLarge;

    const { added, changed, removed } = await catalog.change((draft) => {
      const service = serviceFor(asked.uuid, caller.again(), catalog);
      if (service.url !== asked.url)
        throw new Refusal(409, 'CHANGED', `The address of ${service.slug} changed meanwhile.`, 'Sync again.');
      const before = service.synced ?? [];
      const synced = named(
        service.slug,
        found,
        before,
        services.operations.map(({ name }) => name),
      );
      if (!dryRun && canonicalJson(synced) !== canonicalJson(before))
        draft.define<'ExternalService'>(Object.assign({}, service, { synced }));
      return changesOf(before, synced);
    });
    const counts = {
      added: added.length,
      changed: changed.length,
      removed: removed.length,
      skipped: skipped.length,
      unchanged: found.length - added.length - changed.length,
    };
    const hints = hintsOn(asked, found, catalog);
    const most = Math.max(added.length, changed.length, removed.length, skipped.length);
    return fitRows(most, maxBytes, (shown) => ({
      dryRun,
      counts,
      added: added.slice(0, shown),
      changed: changed.slice(0, shown),
      removed: removed.slice(0, shown),
      skipped: skipped.slice(0, shown),
      hints:
        shown < most
          ? [...hints, `Each list is cut to ${shown}. Raise body.maxBytes, with dryRun before a sync.`]
          : hints,
    }));
  },
};
