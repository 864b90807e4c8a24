import { basename } from 'node:path';
import type { ReportedEvent } from '#runs/events';
import { Unreadable } from '../source-file.js';
import type { Overrides, SourceFile } from '../source-file.js';
import { collect } from './documents.js';
import type { Annotation, Documents, Job } from './documents.js';
import { hasFailed, jobEvents } from './job-events.js';
import type { JobExtras } from './job-events.js';
import { envelopeOf, runEvents } from './run-events.js';

const RUNNER_LINE = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z /m;

function only<Item>(items: Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

/**
 * GitHub Actions files that belong together. Neither annotations nor logs name their job, so they are matched to the
 * jobs that came with them: by the job's id in the path, or else where just one job fits.
 */
export class GithubImport {
  private readonly runs = new Map<string, ReportedEvent[]>();
  private readonly jobs = new Map<Job, JobExtras>();
  private readonly byId = new Map<string, JobExtras>();

  constructor(private readonly overrides: Overrides) {}

  /** Takes the file's runs and jobs, and gives back its annotations. Undefined if it is not GitHub's. */
  addDocuments(values: unknown[]): Annotation[] | undefined {
    const found: Documents = { runs: [], jobs: [], annotations: [] };
    if (!collect(values, found)) return undefined;
    const mapped = found.runs.map((run) => [JSON.stringify(envelopeOf(run)), runEvents(run, this.overrides)] as const);
    for (const [key, events] of mapped) this.runs.set(key, [...(this.runs.get(key) ?? []), ...events]);
    for (const job of found.jobs) {
      const extras = this.byId.get(job.id) ?? { annotations: [] };
      this.byId.set(job.id, extras);
      this.jobs.set(job, extras);
    }
    return found.annotations;
  }

  addAnnotations(path: string, annotations: Annotation[]): void {
    const commit = annotations[0]?.commit;
    const named = /\d{6,}/.test(basename(path));
    const fits = (job: Job): boolean => (commit === undefined ? !named : job.commit === commit);
    const extras = this.named(path) ?? this.sole((job) => fits(job) && hasFailed(job)) ?? this.sole(fits);
    if (!extras)
      throw new Unreadable(
        "Annotations do not name their job. Import them with the job's JSON, and put its id in the file's name.",
      );
    extras.annotations.push(...annotations);
  }

  /** False if the log is not that of one of the jobs. */
  addLog({ path, text }: SourceFile): boolean {
    const head = text.slice(0, 200_000);
    const name = /Z Complete job name: (.*)/.exec(head)?.[1] ?? basename(path).replace(/^\d+_|\.\w+$/g, '');
    const begins = Date.parse(RUNNER_LINE.exec(head)?.[0].trim() ?? '');
    const during = (job: Job): boolean =>
      begins >= Date.parse(job.createdAt) - 60_000 && begins <= Date.parse(job.completedAt ?? '9999') + 60_000;
    const extras =
      this.named(path) ??
      this.sole((job) => job.name === name && (Number.isNaN(begins) || during(job))) ??
      this.sole(during) ??
      this.sole((job) => during(job) && hasFailed(job) && !head.includes('Z Complete job name: '));
    if (!extras) return false;
    if (extras.log !== undefined && extras.log !== text)
      throw new Unreadable('Another file is already the log of its job.');
    extras.log = text;
    return true;
  }

  *events(): Generator<ReportedEvent> {
    for (const events of this.runs.values()) yield* events;
    for (const [job, extras] of this.jobs) {
      yield* jobEvents(job, extras, this.overrides, this.runs.has(JSON.stringify(envelopeOf(job))));
    }
  }

  private named(path: string): JobExtras | undefined {
    const ids = [...(basename(path).match(/\d+/g) ?? []), ...(path.match(/\d{6,}/g) ?? []).toReversed()];
    return ids.map((id) => this.byId.get(id)).find(Boolean);
  }

  private sole(fits: (job: Job) => boolean): JobExtras | undefined {
    return only([...new Set([...this.jobs].filter(([job]) => fits(job)).map(([, extras]) => extras))]);
  }
}
