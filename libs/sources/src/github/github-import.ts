import { basename, dirname } from 'node:path';
import type { ReportedEvent } from '#runs/events';
import { idsIn } from '../fields.js';
import { Unreadable } from '../source-file.js';
import type { SourceFile } from '../source-file.js';
import { ARCHIVE_PART, RUNNER_LINE, fileNameOf, joined } from './archive.js';
import type { Annotation, Documents, Job } from './documents.js';
import { hasFailed, jobEvents } from './job-events.js';
import type { JobExtras } from './job-events.js';
import { envelopeOf, runEvents } from './run-events.js';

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
  private readonly parts = new Map<JobExtras, Map<number, string>>();

  add(found: Documents): void {
    for (const run of found.runs) {
      const key = JSON.stringify(envelopeOf(run));
      this.runs.set(key, [...(this.runs.get(key) ?? []), ...runEvents(run)]);
    }
    for (const job of found.jobs) {
      const extras = this.byId.get(job.id) ?? { annotations: [] };
      this.byId.set(job.id, extras);
      this.jobs.set(job, extras);
    }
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
    const begins = Date.parse(RUNNER_LINE.exec(head)?.[0].trim() ?? '');
    const during = (job: Job): boolean =>
      begins >= Date.parse(job.createdAt) - 60_000 && begins <= Date.parse(job.completedAt ?? '9999') + 60_000;
    const called = (name: string): JobExtras[] =>
      this.all((job) => fileNameOf(job.name) === fileNameOf(name) && (Number.isNaN(begins) || during(job)));

    const part = ARCHIVE_PART.exec(basename(path));
    const owner = part && only(called(basename(dirname(path))));
    if (owner) {
      this.parts.set(owner, (this.parts.get(owner) ?? new Map<number, string>()).set(Number(part[1] ?? 0), text));
      return true;
    }

    const stated = /Z Complete job name: (.*)/.exec(head)?.[1];
    const namesakes = called(stated ?? basename(path).replace(/^\d+_|\.\w+$/g, ''));
    const guess = (): JobExtras | undefined =>
      stated === undefined ? (this.sole(during) ?? this.sole((job) => during(job) && hasFailed(job))) : undefined;
    const extras = this.named(path) ?? only(namesakes) ?? guess();
    if (!extras && namesakes.length > 1)
      throw new Unreadable("Several jobs have its name. Put its job's id in the file's name.");
    if (!extras) return false;
    if (extras.log !== undefined && extras.log !== text)
      throw new Unreadable('Another file is already the log of its job.');
    extras.log = text;
    return true;
  }

  *events(): Generator<ReportedEvent> {
    for (const [extras, parts] of this.parts) extras.log ??= joined(parts);
    for (const events of this.runs.values()) yield* events;
    for (const [job, extras] of this.jobs) {
      yield* jobEvents(job, extras, this.runs.has(JSON.stringify(envelopeOf(job))));
    }
  }

  private named(path: string): JobExtras | undefined {
    return idsIn(path)
      .map((id) => this.byId.get(id))
      .find(Boolean);
  }

  private all(fits: (job: Job) => boolean): JobExtras[] {
    return [...new Set([...this.jobs].filter(([job]) => fits(job)).map(([, extras]) => extras))];
  }

  private sole(fits: (job: Job) => boolean): JobExtras | undefined {
    return only(this.all(fits));
  }
}
