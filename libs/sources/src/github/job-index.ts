import { fileNameOf } from './archive.js';
import type { Job } from './documents.js';

const HOUR_MS = 3_600_000;
/** The runner's clock is not GitHub's. */
const SLACK_MS = 60_000;
/** A job that lasts longer, or has not ended, is looked at for every time. */
const MAX_HOURS = 48;

const hourOf = (time: number): number => Math.floor(time / HOUR_MS);

/** Finds jobs by what logs and annotations tell of them, with no pass over all jobs for each file. */
export class JobIndex {
  private readonly groups = new Map<string, Job[]>();
  private readonly spans = new Map<Job, [from: number, to: number]>();

  add(job: Job): void {
    const [from, to] = [Date.parse(job.createdAt) - SLACK_MS, Date.parse(job.completedAt ?? '9999') + SLACK_MS];
    this.spans.set(job, [from, to]);
    const keys = ['all', `name ${fileNameOf(job.name)}`, `commit ${job.commit}`];
    if (to - from > MAX_HOURS * HOUR_MS) keys.push('long');
    else for (let hour = hourOf(from); hour <= hourOf(to); hour++) keys.push(`hour ${hour}`);
    for (const key of keys) if (!this.groups.get(key)?.push(job)) this.groups.set(key, [job]);
  }

  all(): Job[] {
    return this.group('all');
  }

  ofCommit(commit: string): Job[] {
    return this.group(`commit ${commit}`);
  }

  during(time: number): Job[] {
    return [...this.group(`hour ${hourOf(time)}`), ...this.group('long')].filter((job) => {
      const [from, to] = this.spans.get(job)!;
      return time >= from && time <= to;
    });
  }

  /** At any time, if `time` is NaN. */
  called(name: string, time: number): Job[] {
    const wanted = fileNameOf(name);
    if (Number.isNaN(time)) return this.group(`name ${wanted}`);
    return this.during(time).filter((job) => fileNameOf(job.name) === wanted);
  }

  private group(key: string): Job[] {
    return this.groups.get(key) ?? [];
  }
}
