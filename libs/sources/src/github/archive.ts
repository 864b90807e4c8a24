import { hash } from 'node:crypto';
import { basename, dirname } from 'node:path';
import type { SourceFile } from '../source-file.js';
import type { Job, Step } from './documents.js';

export const RUNNER_LINE = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z /m;
/** GitHub's log archive has a file for each job, and a folder for each job with a file for each step. */
export const ARCHIVE_PART = /^(?:(\d{1,4})_(.*)|system)\.txt$/;

/** The archive drops or replaces the signs that a file's name cannot hold. */
export function fileNameOf(name: string): string {
  return name.replace(/[\s"*/:<>?\\_|]/g, '');
}

export function joined(parts: Map<number, string>): string {
  return [...parts]
    .toSorted(([a], [b]) => a - b)
    .map(([, text]) => (text.endsWith('\n') ? text : `${text}\n`))
    .join('');
}

const numberOf = ({ path }: SourceFile): number => Number(ARCHIVE_PART.exec(basename(path))![1] ?? 0);
const nameOf = ({ path }: SourceFile): string => ARCHIVE_PART.exec(basename(path))![2] ?? '';

/** A log's own lines are all that there is to go by. */
function progressIn(text: string): Omit<Step, 'name' | 'number'> {
  const times = (text.slice(0, 1000) + '\n' + text.slice(-20_000)).match(new RegExp(RUNNER_LINE, 'gm')) ?? [];
  const [startedAt, completedAt] = [times[0], times.at(-1)].map((time) => time && `${time.slice(0, 23)}Z`);
  const errors = text.match(/Z ##\[error\].*/g) ?? [];
  const cancelled = errors.every((line) => line.includes('The operation was canceled'));
  const conclusion = errors.length === 0 ? 'success' : cancelled ? 'cancelled' : 'failure';
  return { status: 'completed', conclusion, startedAt, completedAt };
}

function jobsOf(root: string, files: SourceFile[]): [Job, string][] {
  const byJob = new Map<string, { name: string; whole?: string; parts: SourceFile[] }>();
  for (const file of files) {
    const isWhole = dirname(file.path) === root;
    const name = isWhole ? nameOf(file) : basename(dirname(file.path));
    const job = byJob.get(fileNameOf(name)) ?? { name, parts: [] };
    byJob.set(fileNameOf(name), job);
    if (isWhole) job.whole = file.text;
    else job.parts.push(file);
  }
  const runId = hash(
    'sha256',
    files
      .map(({ text }) => hash('sha256', text))
      .toSorted()
      .join(),
  ).slice(0, 24);
  const jobs = [...byJob].map(([id, { name, whole, parts }]) => {
    const log = whole ?? joined(new Map(parts.map((part) => [numberOf(part), part.text])));
    const steps = parts
      .filter(nameOf)
      .map((part) => ({ ...progressIn(part.text), number: numberOf(part), name: nameOf(part) }));
    return {
      id,
      name: /Z Complete job name: (.*)/.exec(log)?.[1] ?? name,
      log,
      steps: steps.toSorted((a, b) => a.number - b.number),
    };
  });
  const run = {
    host: 'github-logs',
    runId,
    runAttempt: 1,
    repository: jobs.map(({ log }) => /Z Syncing repository: (\S+)/.exec(log)?.[1]).find(Boolean),
    commit: undefined,
    branch: undefined,
    url: undefined,
    workflowName: undefined,
  };
  return jobs.flatMap(({ log, ...job }): [Job, string][] => {
    const progress = progressIn(log);
    return progress.startedAt ? [[{ ...run, ...job, ...progress, createdAt: progress.startedAt }, log]] : [];
  });
}

export function isArchivePart({ path, text }: SourceFile): boolean {
  return ARCHIVE_PART.test(basename(path)) && RUNNER_LINE.test(text.slice(0, 1000));
}

/** The jobs, with their logs, of archives that came without their JSON. Each archive is one run. */
export function archivedJobs(files: SourceFile[]): [Job, string][] {
  // A step's file lies beside the job's set-up, which a whole job's file only begins with.
  const folders = new Set(
    files
      .filter(({ path }) => /^(?:\d+_Set up job|system)\.txt$/.test(basename(path)))
      .map(({ path }) => dirname(path)),
  );
  const byRoot = new Map<string, SourceFile[]>();
  for (const file of files) {
    const folder = dirname(file.path);
    const root = folders.has(folder) ? dirname(folder) : folder;
    if (!byRoot.get(root)?.push(file)) byRoot.set(root, [file]);
  }
  return [...byRoot].flatMap(([root, own]) => jobsOf(root, own));
}
