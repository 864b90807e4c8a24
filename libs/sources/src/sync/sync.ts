import { shorten } from '#evidence/clean';
import type { ReportedEvent } from '#runs/events';
import { FileImport } from '../import-files.js';
import { Unreadable } from '../source-file.js';
import { ServiceError, ifFound } from './api.js';
import type { Api, Memo } from './api.js';
import type { ListedRun, Repository } from './service.js';
import { SERVICES, covers, entityOf, filed } from './target.js';
import type { Target } from './target.js';

/** A log that is missing so soon after its job may still be on its way. */
const LOG_DELAY_MS = 600_000;
/** So many repositories or runs in a row that fail are the service's fault, not theirs. */
const MAX_FAILURES_IN_A_ROW = 3;

export interface Registration {
  entity: string;
  entityName?: string;
  team?: string;
}

/** Runlens, in this process or behind a connection. */
export interface Store {
  /** Gives the UUIDs of the events' runs. */
  report(events: Iterable<ReportedEvent>): Promise<string[]>;
  /** For each, whether its run has an event with that id. */
  has(events: { run: string; id: string }[]): Promise<boolean[]>;
  /** Registers those that are new, and gives those of them all that have no team. */
  register(entities: Registration[]): Promise<string[]>;
}

export interface Tally {
  repositories: string[];
  withoutTeam: string[];
  /** Those whose runs the token may not read, or that have no CI. */
  closed: string[];
  /** While there is one, the sync has not succeeded. */
  problems: string[];
  pulled: number;
  unchanged: number;
  missingLogs: number;
}

export interface Outcome {
  missingLogs: number;
  /** A log or a child's end may still come. */
  early: boolean;
  /** The token may not read its jobs or logs. */
  refused: boolean;
  /** Why a part of it could not be fetched. */
  outage: ServiceError | undefined;
}

export function errorOf({ problems: [first, ...more] }: Tally): string | undefined {
  return first && shorten(first, 1000) + (more.length > 0 ? ` ${more.length} more failed.` : '');
}

/** Brings the runs of one target into a store. What it remembers only saves requests: the store says what is done. */
export class Sync {
  private readonly memos = new Map<string, Memo>();
  private readonly askedForTeam = new Set<string>();
  /** The runs of which the token was refused a part. It may be given the right, so the store does not call them done. */
  private readonly refused = new Set<string>();

  constructor(
    private readonly target: Target,
    private readonly api: Api,
    private readonly store: Store,
    private readonly now: () => number,
  ) {}

  /** Makes the next pass look at everything again. */
  forget(): void {
    this.memos.clear();
    this.askedForTeam.clear();
    this.refused.clear();
  }

  /** Pulls each run that changed since its repository's time. It throws a ServiceError if it cannot even list the repositories. */
  async pass(
    sinceFor: (repository: string) => number,
    onProgress?: (repository: string, tally: Tally) => void,
  ): Promise<Tally> {
    const { type, path } = this.target;
    const listed = await SERVICES[type].repositories(this.api, path);
    const moved = listed.find((one) => !covers({ type, path }, one.path));
    if (moved) throw new ServiceError(301, `${path} has moved: it now holds ${moved.path}. Give the new path.`);
    const repositories = listed.filter((one) => covers(this.target, one.path));
    const paths = repositories.map((one) => one.path);
    const tally: Tally = {
      repositories: paths,
      withoutTeam: [],
      closed: [],
      problems: [],
      pulled: 0,
      unchanged: 0,
      missingLogs: 0,
    };
    const teamless = new Set(await this.store.register(paths.map((one) => this.registration(one))));
    let failures = 0;
    for (const repository of repositories) {
      const tell = (): void => onProgress?.(repository.path, tally);
      tell();
      try {
        if (teamless.has(this.registration(repository.path).entity) && !(await this.findTeam(repository)))
          tally.withoutTeam.push(repository.path);
        await this.pullRuns(repository.path, sinceFor(repository.path), tally, tell);
        failures = 0;
      } catch (error) {
        if (!(error instanceof ServiceError || error instanceof Unreadable)) throw error;
        if (error instanceof ServiceError && error.isAbsence) tally.closed.push(repository.path);
        else tally.problems.push(`${repository.path}: ${error.message}`);
        if (error instanceof ServiceError && !error.isAbsence && ++failures === MAX_FAILURES_IN_A_ROW) break;
      }
    }
    if (tally.closed.length === paths.length)
      tally.problems.push(`The token can read the runs of no repository in ${path}.`);
    return tally;
  }

  async pull(repository: string, run: Pick<ListedRun, 'id' | 'document'>): Promise<Outcome> {
    const service = SERVICES[this.target.type];
    const { documents, logs, faults, goesOn = false } = await service.pull(this.api, repository, run);
    const files = new FileImport({}, [service.format]);
    for (const { path, values } of documents) files.addDocuments(values, path);
    for (const { path, text } of logs) if (text !== undefined) files.addLog({ path, text, modifiedAt: 0 });
    await this.store.report(filed(files.mappedEvents(), this.target, repository));
    const [problem] = files.problems;
    if (problem) throw new Unreadable(`${problem.path}: ${problem.reason}`);
    const missing = logs.filter(({ text }) => text === undefined);
    const early = missing.some(({ endedAt = '' }) => this.now() - Date.parse(endedAt) < LOG_DELAY_MS);
    return {
      missingLogs: missing.length,
      early: early || goesOn,
      refused: this.api.hasToken && faults.some(({ isOutage }) => !isOutage),
      outage: faults.find(({ isOutage }) => isOutage),
    };
  }

  private registration(repository: string, team?: string): Registration {
    const { entity, entityName } = entityOf(this.target, repository);
    return { entity: entity!, entityName, team };
  }

  private async findTeam(repository: Repository): Promise<boolean> {
    if (this.askedForTeam.has(repository.path)) return false;
    const team = await SERVICES[this.target.type].teamOf(this.api, repository);
    this.askedForTeam.add(repository.path);
    return team !== undefined && (await this.store.register([this.registration(repository.path, team)])).length === 0;
  }

  private async pullRuns(repository: string, since: number, tally: Tally, tell: () => void): Promise<void> {
    const memo: Memo = { known: this.memos.get(repository)?.known };
    let [settled, outages] = [true, 0];
    for await (const runs of SERVICES[this.target.type].runs(this.api, repository, since, memo)) {
      // Logs need a token even where runs do not.
      const how = this.api.hasToken ? 'pulled' : 'pulled without a token';
      const marks = runs.map(({ key, version }) => ({ run: key, id: `${how} ${version}` }));
      const done = runs.length > 0 ? await this.store.has(marks) : [];
      tally.unchanged += done.filter(Boolean).length;
      for (const [i, run] of runs.entries()) {
        const name = `${run.key} ${run.version}`;
        if (done[i] || this.refused.has(name)) continue;
        // The run may have been deleted since it was listed.
        const outcome = await ifFound(this.pull(repository, run)).catch((error: unknown) => {
          // One run that the service cannot give must not keep out all the older ones.
          if (!(error instanceof Unreadable || (error instanceof ServiceError && error.isOutage))) throw error;
          if (error instanceof ServiceError && ++outages === MAX_FAILURES_IN_A_ROW) throw error;
          tally.problems.push(`${repository}: ${error.message}`);
        });
        if (outcome?.outage) {
          // Logs are served from other storage, whose outage leaves the runs to be had.
          if (outcome.missingLogs === 0 && ++outages === MAX_FAILURES_IN_A_ROW) throw outcome.outage;
          tally.problems.push(`${repository}: ${outcome.outage.message}`);
        } else if (outcome) outages = 0;
        tally.pulled += outcome ? 1 : 0;
        tally.missingLogs += outcome?.missingLogs ?? 0;
        tell();
        if (!outcome || outcome.early || outcome.outage || run.version === undefined) settled = false;
        else if (outcome.refused) this.refused.add(name);
        // The mark goes last and alone, so that no interruption leaves it on a run that lacks something.
        else await this.store.report([{ ...marks[i]!, type: 'RunDescribed', at: run.createdAt }]);
      }
    }
    this.memos.set(repository, settled ? { known: memo.latest ?? memo.known } : {});
  }
}
