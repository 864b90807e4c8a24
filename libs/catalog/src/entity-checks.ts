import type { Database } from 'better-sqlite3';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import { lastRevision } from '#event-log/stream-end';
import { WriteQueue } from '#event-log/write-queue';
import { Redactor } from '#evidence/redactor';
import { Optional, Required, listOf, nested, oneOf, text } from '#operations/fields';
import type { Operation } from '#operations/operation';
import { forbidden, invalid } from '#operations/refusal';
import type { Catalog } from './catalog.js';
import { slug } from './definition-parts.js';
import { keyOf } from './definitions.js';

const PREFIX = 'checks-';
const MAX_CHECKS = 200;

/** From worst to best. `removed` takes a check away. */
const STATUSES = ['failed', 'warning', 'unknown', 'passed', 'removed'] as const;

class Check {
  @Required(slug) name!: string;
  @Required(oneOf(STATUSES)) status!: (typeof STATUSES)[number];
  @Optional(text(2000)) message?: string;
  @Optional(text(2000)) url?: string;
}

export type StoredCheck = Check & { by: string; at: number };

/** The latest result of each check that other systems have reported on an entity. */
export class EntityChecks implements View {
  readonly prefixes = [PREFIX];
  private readonly queue = new WriteQueue(() => undefined);

  constructor(
    private readonly log: EventLog,
    private readonly follower: Follower,
    private readonly db: Database,
  ) {
    db.exec('CREATE TABLE IF NOT EXISTS checks (entity TEXT, name TEXT, result TEXT, PRIMARY KEY (entity, name))');
  }

  apply(events: StoredEvent[]): void {
    const put = this.db.prepare('INSERT OR REPLACE INTO checks VALUES (?, ?, ?)');
    const remove = this.db.prepare('DELETE FROM checks WHERE entity = ? AND name = ?');
    for (const { stream, data, recordedAt } of events as StoredEvent<StoredCheck>[]) {
      const entity = stream.slice(PREFIX.length);
      if (data.status === 'removed') remove.run(entity, data.name);
      else put.run(entity, data.name, JSON.stringify(Object.assign(data, { at: recordedAt })));
    }
  }

  /** The worst come first. */
  of(entity: string): StoredCheck[] {
    const results = this.db
      .prepare<[string], string>('SELECT result FROM checks WHERE entity = ? ORDER BY name')
      .pluck()
      .all(entity);
    return results
      .map((json) => JSON.parse(json) as StoredCheck)
      .toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  }

  /** By entity: the names of its checks that have failed. */
  failed(): Map<string, string[]> {
    const sql =
      "SELECT entity, json_group_array(name ORDER BY name) FROM checks WHERE result ->> 'status' = 'failed' GROUP BY entity";
    const rows = this.db.prepare<[], [string, string]>(sql).raw().all();
    return new Map(rows.map(([entity, names]) => [entity, JSON.parse(names) as string[]]));
  }

  report(entity: string, checks: Check[], by: string): Promise<void> {
    return this.queue.run(entity, async () => {
      // The view must hold all that the append comes after, or two nodes could pass the limit together.
      const after = await lastRevision(this.log, PREFIX + entity);
      await this.follower.catchUp();
      const names = new Set(this.of(entity).map(({ name }) => name));
      for (const { name, status } of checks) names[status === 'removed' ? 'delete' : 'add'](name);
      if (names.size > MAX_CHECKS)
        throw invalid(`An entity may have ${MAX_CHECKS} checks.`, 'Report old ones with the status removed.');
      const events = checks.map((check) => ({
        type: 'CheckReported',
        version: 1,
        data: Object.assign(new Redactor().value(check) as Check, { by }),
      }));
      await this.log.append(PREFIX + entity, after, events);
      await this.follower.catchUp();
    });
  }
}

class ChecksBody {
  @Required(listOf(nested(Check), MAX_CHECKS)) checks!: Check[];
}

class ChecksInput {
  @Required(text()) entity_uuid!: string;
  @Required(nested(ChecksBody)) body!: ChecksBody;
}

export const reportEntityChecks: Operation<ChecksInput, { catalog: Catalog; checks: EntityChecks }> = {
  name: 'report_entity_checks',
  description:
    'Record the results of checks on an entity. Each replaces the last of its name: {"entity_uuid":"ledger","body":{"checks":[{"name":"tls","status":"failed"}]}}',
  kind: 'write',
  idempotent: true,
  collection: 'operate',
  permission: 'report:runs',
  route: { method: 'POST', path: '/entities/:entity_uuid/checks' },
  input: ChecksInput,
  async handle({ entity_uuid: reference, body }, { user, rights }, { catalog, checks }) {
    const entity = catalog
      .of('Entity')
      .resolve(reference, (item) => rights.can('report:runs', item) || rights.can('read', item));
    if (!rights.can('report:runs', entity)) throw forbidden('report:runs', `Reporting on ${keyOf(entity)}`);
    await checks.report(entity.uuid, body.checks, user);
    return { entity: keyOf(entity), reported: body.checks.length };
  },
};
