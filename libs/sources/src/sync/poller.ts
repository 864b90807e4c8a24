import type { Secrets } from '#engine/store/secrets';
import type { Caller } from '#operations/caller';
import { parseDuration } from '#operations/duration';
import { canonicalJson } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { RunServices } from '#runs/run-services';
import { Unreadable } from '../source-file.js';
import { Api, ServiceError } from './api.js';
import { factsOfSync } from './source-states.js';
import type { SourceDefinition, SourceStates } from './source-states.js';
import { storeOf } from './source-store.js';
import { Sync, errorOf } from './sync.js';
import type { Store } from './sync.js';
import { SERVICES } from './target.js';

const TICK_MS = 500;
const HOUR_MS = 3_600_000;
/** GitHub lists runs by when they were created, so a poll looks this far behind the last for ones that went on. */
const OVERLAP_MS = 24 * HOUR_MS;
/** A rerun of an older run is found by a poll that goes back all the way. */
const FULL_EVERY_MS = 6 * HOUR_MS;
const MAX_WANTED = 10_000;

export interface PollerServices extends RunServices {
  sources: SourceStates;
  secrets: Secrets;
  callerNamed(this: void, user: string): Caller;
  onFault(this: void, error: unknown): void;
}

/** The work on one source, for as long as its definition and token stay the same. */
interface Link {
  version: string;
  sync: Sync;
  stop: AbortController;
  dueAt: number;
  polling?: Promise<void>;
  /** By run id: the repository of each run that a webhook gave reason to pull. */
  wanted: Map<string, string>;
  pulling?: Promise<void>;
}

const isOutside = (error: unknown): error is Error =>
  error instanceof ServiceError || error instanceof Unreadable || error instanceof Refusal;

/** Polls each source when it is due, and pulls the runs that webhooks tell of. What it loses, the next poll finds. */
export class Poller {
  private readonly links = new Map<string, Link>();
  private readonly working = new Set<Promise<void>>();
  private timer: NodeJS.Timeout | undefined;
  private listening = false;

  constructor(private readonly services: PollerServices) {}

  /** Pulls what webhooks tell of. The node that gets a webhook does that, whether or not it polls. */
  listen(): void {
    this.listening = true;
  }

  start(): void {
    this.listen();
    this.timer ??= setInterval(() => this.tick(), TICK_MS).unref();
    this.tick();
  }

  async stop(): Promise<void> {
    this.listening = false;
    this.pause();
    await Promise.all(this.working);
  }

  /** Ends the polls, and begins no more. What webhooks told this node of, no other knows, so it is still pulled. */
  pause(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    for (const [uuid, { stop, pulling }] of this.links) {
      if (pulling && this.listening) continue;
      stop.abort();
      this.links.delete(uuid);
    }
  }

  storeOf(source: SourceDefinition): Store {
    return storeOf(source, this.services.callerNamed, this.services);
  }

  want(source: SourceDefinition, repository: string, runId: string): void {
    if (!this.listening) return;
    const link = this.linkOf(source);
    if (link.wanted.size < MAX_WANTED) link.wanted.set(runId, repository);
    link.pulling ??= this.work(link, () => this.pullWanted(source, link)).then(() => (link.pulling = undefined));
  }

  private tick(): void {
    const { catalog, now } = this.services;
    for (const [uuid, { stop }] of this.links) {
      if (!catalog.of('Source').withUuid(uuid)?.deleted) continue;
      stop.abort();
      this.links.delete(uuid);
    }
    for (const source of catalog.of('Source').all()) {
      const link = this.linkOf(source);
      if (source.poll && link.dueAt <= now())
        link.polling ??= this.work(link, () => this.poll(source, link)).then(() => (link.polling = undefined));
    }
  }

  private tokenOf({ tokenSecret }: SourceDefinition): string | undefined {
    return tokenSecret && this.services.secrets.shared(tokenSecret);
  }

  private linkOf(source: SourceDefinition): Link {
    const token = this.tokenOf(source);
    const version = canonicalJson([source, token]);
    const old = this.links.get(source.uuid);
    if (old?.version === version) return old;
    old?.stop.abort();
    const { sources, now } = this.services;
    const stop = new AbortController();
    const api = new Api({ url: SERVICES[source.type].apiUrl(source.apiUrl), token, signal: stop.signal });
    const { triedAt = -Infinity, error } = sources.of(source);
    // Whoever changed the source or its token wants to see whether that helped.
    const dueAt = (old ?? error) ? 0 : triedAt + parseDuration(source.interval)!;
    const link = { version, sync: new Sync(source, api, this.storeOf(source), now), stop, dueAt, wanted: new Map() };
    this.links.set(source.uuid, link);
    return link;
  }

  private work({ stop }: Link, task: () => Promise<void>): Promise<void> {
    const work: Promise<void> = task()
      .catch((error: unknown) => stop.signal.aborted || this.services.onFault(error))
      .then(() => void this.working.delete(work));
    this.working.add(work);
    return work;
  }

  private async poll(source: SourceDefinition, link: Link): Promise<void> {
    const { sources, now } = this.services;
    const { syncedAt = Infinity, fullyAt = -Infinity, repositories } = sources.of(source);
    const known = new Set(repositories);
    const startedAt = now();
    const horizon = Math.min(startedAt - parseDuration(source.since)!, syncedAt);
    const full = startedAt - fullyAt > FULL_EVERY_MS;
    const since = full ? horizon : Math.max(horizon, syncedAt - OVERLAP_MS);
    const note = (outcome: Partial<Parameters<typeof factsOfSync>[2]>): Promise<void> =>
      sources.note(source, factsOfSync(source, sources.of(source), { ...outcome, startedAt, since }));
    if (full) link.sync.forget();
    try {
      if (source.tokenSecret && this.tokenOf(source) === undefined)
        throw new Unreadable(`Its token is not set. Store it with: runlens secret set --shared ${source.tokenSecret}`);
      const tally = await link.sync.pass((repository) => (known.has(repository) ? since : horizon));
      await note({ error: errorOf(tally), repositories: tally.repositories, closed: tally.closed });
    } catch (error) {
      if (!isOutside(error)) throw error;
      await note({ error: error.message });
    } finally {
      link.dueAt = now() + parseDuration(source.interval)!;
    }
  }

  private async pullWanted(source: SourceDefinition, { wanted, sync }: Link): Promise<void> {
    const { sources } = this.services;
    for (const [id, repository] of wanted) {
      wanted.delete(id);
      const fault = await sync.pull(repository, { id }).then(
        ({ outage }) => outage,
        (error: unknown) => {
          if (isOutside(error)) return error;
          throw error;
        },
      );
      // With neither a token nor polling, the webhooks are all that was asked for.
      if (fault && (source.poll || source.tokenSecret))
        await sources.note(source, { error: `${repository}: ${fault.message}` });
      // No poll will come to clear it.
      else if (!fault && !source.poll && sources.of(source).error) await sources.note(source, { error: null });
    }
  }
}
