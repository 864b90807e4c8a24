import type { Format } from '../format.js';
import type { SourceFile } from '../source-file.js';
import { archivedJobs, isArchivePart } from './archive.js';
import { collect } from './documents.js';
import type { Documents } from './documents.js';
import { GithubImport } from './github-import.js';
import { jobEvents } from './job-events.js';
import { runEvents } from './run-events.js';

export const github: Format<Documents & { path: string }> = {
  source: 'github',
  holds: 'GitHub Actions run, job or annotations',
  limits: {
    startedAt: 'The run had not started, or only its jobs were imported.',
    log: "GitHub's run and job JSON holds no log. It was not imported with the job, or had expired.",
    failedElement: 'No failed job was imported with the run.',
    stepStart: 'GitHub gave no start time.',
    outcome: 'The run itself was not imported. Its status and finish are those of the jobs that were.',
  },
  read(values, path) {
    const found: Documents = { runs: [], jobs: [], annotations: [] };
    if (values.length === 0 || !collect(values, found)) return [];
    // A run that cannot be mapped is its file's fault, and must not stop the others.
    found.runs.forEach(runEvents);
    return [{ ...found, path }];
  },
  events(files, companions) {
    const all = new GithubImport();
    for (const file of files) all.add(file);
    for (const { path, annotations } of files)
      if (annotations.length > 0) companions.noting(path, () => all.addAnnotations(path, annotations));
    companions.claimLogs((log) => all.addLog(log));
    return all.events();
  },
  *ofLogs(companions) {
    const parts: SourceFile[] = [];
    companions.claimLogs((log) => isArchivePart(log) && parts.push(log) > 0);
    for (const [job, log] of archivedJobs(parts)) yield* jobEvents(job, { annotations: [], log }, false);
  },
};
