import { messageOf } from '#operations/refusal';
import type { ReportAnswer } from '#runs/report/report-run-events';
import type { FileImport } from '#sources/import-files';
import { partsOf } from '#sources/recording/recording';
import { sendEvents } from '#sources/send-events';
import { reporting } from './connect.js';
import type { Call } from './connect.js';
import { Progress } from './progress.js';
import { RUN_FILES, filesAt, readFiles } from './read-files.js';
import { plural } from './terminal.js';

/** Reads the files at these paths into the import. What cannot be read becomes one of its problems. */
export async function gather(files: FileImport, paths: string[]): Promise<void> {
  const progress = new Progress();
  for (const given of paths) {
    const found = filesAt(given, RUN_FILES);
    if (found.length === 0)
      files.problems.push({
        path: given,
        reason: 'It has no .json, .ndjson, .otlp, .yaml, .log, .txt, .trace or .zip file.',
      });
    for (const [i, path] of found.entries()) {
      progress.show(`Reading ${path} (${i + 1} of ${found.length})`);
      const read = await readFiles(path, RUN_FILES).catch(
        (error: unknown) => void files.problems.push({ path, reason: messageOf(error) }),
      );
      for (const file of read ?? []) files.add(file);
    }
  }
  progress.clear();
}

/** Gives the runs' UUIDs, and how many events were new. */
export async function store(files: FileImport, call: Call): Promise<{ runs: string[]; accepted: number }> {
  const progress = new Progress();
  const sent = await sendEvents(reporting(call), files.events(), (count) =>
    progress.show(`Storing: ${plural(count, 'run')} so far`),
  ).finally(() => progress.clear());
  const runs = new Set(sent.runs);
  let { accepted } = sent;
  for (const { text } of files.recordings) {
    for (const body of partsOf(text)) {
      const answer = await call<ReportAnswer>('import_recording', { body, part: true, ...files.filing });
      for (const uuid of Object.values(answer.runs)) runs.add(uuid);
      accepted += answer.accepted;
    }
  }
  return { runs: [...runs], accepted };
}
