import { basename, dirname } from 'node:path';
import type { ReportedEvent } from '#runs/events';
import { idsIn } from '../fields.js';
import { Unreadable } from '../source-file.js';
import type { SourceFile } from '../source-file.js';
import { ARCHIVE_PART, RUNNER_LINE, joined } from './archive.js';
import type { Annotation, Documents, Job } from './documents.js';
import { hasFailed, jobEvents } from './job-events.js';
import type { JobExtras } from './job-events.js';
import { JobIndex } from './job-index.js';
import { envelopeOf, runEvents } from './run-events.js';

/**
 * GitHub Actions files that belong together. Neither annotations nor logs name their job, so they are matched to the
 * jobs that came with them: by the job's id in the path, or else where just one job fits.
 */
export class GithubImport {
  private readonly runs = new Map<string, ReportedEvent[]>();
  private readonly jobs = new Map<Job, JobExtras>();
  private readonly byId = new Map<string, JobExtras>();
  private readonly index = new JobIndex();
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
      this.index.add(job);
    }
  }

  addAnnotations(path: string, annotations: Annotation[]): void {
    const commit = annotations[0]?.commit;
    const named = /\d{6,}/.test(basename(path));
    const fitting = commit === undefined ? (named ? [] : this.index.all()) : this.index.ofCommit(commit);
    const extras = this.named(path) ?? this.sole(fitting, hasFailed) ?? this.sole(fitting);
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
    const ids = idsIn(path);
    // Runs that overlap have jobs of the same name at the same time.
    const oneOf = (jobs: Job[]): JobExtras | undefined =>
      this.sole(jobs) ?? this.sole(jobs, ({ runId }) => ids.includes(runId));

    const part = ARCHIVE_PART.exec(basename(path));
    const owner = part && oneOf(this.index.called(basename(dirname(path)), begins));
    if (owner) {
      this.parts.set(owner, (this.parts.get(owner) ?? new Map<number, string>()).set(Number(part[1] ?? 0), text));
      return true;
    }

    const stated = /Z Complete job name: (.*)/.exec(head)?.[1];
    const namesakes = this.index.called(stated ?? basename(path).replace(/^\d+_|\.\w+$/g, ''), begins);
    const guesses = stated === undefined ? this.index.during(begins) : [];
    const extras = this.named(path) ?? oneOf(namesakes) ?? this.sole(guesses) ?? this.sole(guesses, hasFailed);
    if (!extras && namesakes.length > 1)
      throw new Unreadable("Several jobs have its name. Put the id of its job or its run in the file's path.");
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

  /** Snapshots of one job count once. */
  private sole(jobs: Job[], fits: (job: Job) => boolean = () => true): JobExtras | undefined {
    const first = jobs.find(fits);
    return first && !jobs.some((job) => job.id !== first.id && fits(job)) ? this.jobs.get(first) : undefined;
  }
}
