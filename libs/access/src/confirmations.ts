import { hash } from 'node:crypto';
import type { Database } from 'better-sqlite3';
import type { Catalog } from '#catalog/catalog';
import type { EventLog, StoredEvent } from '#event-log/event-log';
import type { Follower, View } from '#event-log/follower';
import type { Sealer } from '#event-log/sealer';
import { WriteQueue } from '#event-log/write-queue';
import type { Origin } from '#operations/caller';
import { isoTime } from '#operations/duration';
import { canonicalJson, isObject, jsonBytes } from '#operations/json';
import type { JsonObject } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { Call } from '#operations/registry';
import type { Outcome } from '#operations/toolbox';
import { shownArguments } from './shown-arguments.js';

const PREFIX = 'confirmation-';
const LIFETIME_MS = 3_600_000;
const MAX_PENDING = 50;
/** The person who confirms must be able to read all of it. */
const MAX_BYTES = 500_000;
const ECHOED_BYTES = 12_000;
/** It follows the request and the decision. */
const OUTCOME_REVISION = 3;

export interface Confirmation {
  id: string;
  revision: number;
  origin: Origin;
  tool: string;
  /** Normalised, with secrets masked. The call's own are sealed. */
  arguments: unknown;
  sealed: string;
  /** The same for the same call by the same token. */
  digest: string;
  requestedAt: number;
  expiresAt: number;
  decision?: { approved: boolean; by: string; comment?: string };
  /** Sealed, because it may be a new token. */
  outcome?: string;
}

/** Calls that are held until a person approves them. */
export class Confirmations implements View {
  readonly prefixes = [PREFIX];
  private readonly queue: WriteQueue;

  constructor(
    private readonly services: {
      log: EventLog;
      follower: Follower;
      catalog: Catalog;
      sealer: Sealer;
      now: () => number;
    },
    private readonly db: Database,
  ) {
    this.queue = new WriteQueue(() => services.follower.catchUp());
    db.exec(`CREATE TABLE IF NOT EXISTS confirmations (id TEXT PRIMARY KEY, open_until INTEGER, confirmation TEXT);
      CREATE INDEX IF NOT EXISTS open_confirmations ON confirmations (open_until)`);
  }

  apply(events: StoredEvent[]): void {
    for (const { stream, revision, data } of events as StoredEvent<Confirmation>[]) {
      const id = stream.slice(PREFIX.length);
      const known = this.withId(id);
      // A rewritten stream may be given again.
      if (known && revision <= known.revision) continue;
      const own = { ...known, ...data, id, revision };
      this.db
        .prepare('INSERT OR REPLACE INTO confirmations VALUES (?, ?, ?)')
        .run(id, own.decision ? 0 : own.expiresAt, JSON.stringify(own));
    }
  }

  withId(id: string): Confirmation | undefined {
    return this.select('id = ?', id)[0];
  }

  /** Oldest first. */
  pending(): Confirmation[] {
    return this.select('open_until > ? ORDER BY open_until, rowid', this.services.now());
  }

  /** Sending a call again while it is pending holds nothing new. */
  hold({ caller: { user, token, within }, name: tool, operation, secrets }: Call, input: object): Promise<Refusal> {
    const { catalog, sealer, now } = this.services;
    const args: unknown = JSON.parse(JSON.stringify(input));
    if (jsonBytes(args) > MAX_BYTES)
      throw new Refusal(
        413,
        'TOO_LARGE',
        `A call that needs confirmation may hold ${MAX_BYTES} bytes.`,
        'Send it in parts.',
      );
    const digest = sealer.digest(canonicalJson([user, token, tool, args]));
    return this.queue.run(user, async () => {
      const own = this.pending().filter(({ origin }) => origin.user === user);
      let id = own.find((other) => other.digest === digest)?.id;
      if (id === undefined) {
        if (own.length >= MAX_PENDING)
          throw new Refusal(
            429,
            'TOO_MANY_PENDING',
            `${MAX_PENDING} of your calls await confirmation.`,
            "Have them decided first, on the dashboard's Tools page or with: runlens confirm",
          );
        const shown = shownArguments(
          operation!,
          args,
          { textLength: MAX_BYTES, values: Infinity, depth: Infinity },
          catalog,
          secrets?.(),
        );
        const facts = {
          origin: { user, token, within },
          tool,
          arguments: shown,
          sealed: sealer.sealJson(args),
          digest,
          requestedAt: now(),
          expiresAt: now() + LIFETIME_MS,
        };
        await this.append((id = this.freeIdFor(digest)), 0, 'ConfirmationRequested', facts);
      }
      const held = this.withId(id)!;
      const shown = jsonBytes(held.arguments) > ECHOED_BYTES ? 'Too large to repeat here.' : held.arguments;
      return new Refusal(
        428,
        'CONFIRMATION_REQUIRED',
        `${tool} needs a person's confirmation. Nothing has changed.`,
        `Ask a person, as ${user} or any admin, to approve it on the dashboard's Tools page, or to run: runlens confirm ${id}. That carries the call out, so do not send it again; get_confirmation tells how it went.`,
        { confirmation: { id, tool, arguments: shown, expiresAt: isoTime(held.expiresAt) } },
      );
    });
  }

  /** The approval is durable before the call is made, so that no crash can have it made twice. */
  decide(
    id: string,
    decision: NonNullable<Confirmation['decision']>,
    carryOut: (held: Confirmation, args: unknown) => Promise<Outcome>,
  ): Promise<Confirmation> {
    const { sealer, now } = this.services;
    return this.queue.run(id, async () => {
      const held = this.withId(id)!;
      if (held.decision || held.expiresAt <= now()) {
        const hint = held.decision ? 'get_confirmation tells how it went.' : 'Send the call again.';
        throw new Refusal(409, 'NOT_PENDING', `That call has ${held.decision ? 'been decided' : 'expired'}.`, hint);
      }
      await this.append(id, held.revision, 'ConfirmationDecided', { decision });
      if (decision.approved) {
        const outcome = await carryOut(held, sealer.openJson(held.sealed));
        await this.append(id, held.revision + 1, 'ConfirmedCallMade', { outcome: sealer.sealJson(outcome) });
      }
      return this.withId(id)!;
    });
  }

  async rejectAllOf(user: string, by: string, comment = 'The user was deleted.'): Promise<void> {
    const decision = { approved: false, by, comment };
    for (const { id } of this.pending().filter(({ origin }) => origin.user === user)) {
      await this.queue.run(id, async () => {
        const held = this.withId(id)!;
        if (!held.decision) await this.append(id, held.revision, 'ConfirmationDecided', { decision });
      });
    }
  }

  /** The answer to a held call on a run, or on its workspace, tells how the run stood, with lines of its log. */
  async purgeAnswersOn(uuid: string): Promise<void> {
    const { log, sealer } = this.services;
    for (const { id, revision, outcome } of this.select('confirmation ->> ? IS NOT NULL', '$.outcome')) {
      const { status, body } = sealer.openJson(outcome!) as Outcome;
      const {
        uuid: own,
        status: stood,
        summary,
        provisioningRun,
        teardownRun,
      } = isObject(body.response) ? body.response : ({} as JsonObject);
      if (![summary !== undefined && own, provisioningRun, teardownRun].includes(uuid)) continue;
      const response = {
        uuid: own,
        status: stood,
        summary: "The rest was purged with the run's logs.",
        provisioningRun,
        teardownRun,
      };
      const data = { outcome: sealer.sealJson({ status, body: { ...body, response } }) };
      if (revision === OUTCOME_REVISION) await this.append(id, revision, 'ConfirmedCallMade', data);
      await log.rewrite(PREFIX + id, OUTCOME_REVISION, data);
    }
  }

  /** Nodes that are sent one call at once come to the same id, so that only one of them holds it. */
  private freeIdFor(digest: string): string {
    for (let count = 0; ; count++) {
      const id = hash('sha256', `${digest} ${count}`).slice(0, 12);
      if (!this.withId(id)) return id;
    }
  }

  private select(where: string, value: string | number): Confirmation[] {
    const found = this.db
      .prepare<[string | number], string>(`SELECT confirmation FROM confirmations WHERE ${where}`)
      .pluck()
      .all(value);
    return found.map((json) => JSON.parse(json) as Confirmation);
  }

  private async append(id: string, revision: number, type: string, data: object): Promise<void> {
    await this.services.log.append(PREFIX + id, revision, [{ type, version: 1, data }]);
    await this.services.follower.catchUp();
  }
}
