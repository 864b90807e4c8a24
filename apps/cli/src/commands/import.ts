import { matchWord } from '#operations/json';
import { Refusal } from '#operations/refusal';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import { ENDED_RUN_STATUSES } from '#runs/statuses';
import { FileImport } from '#sources/import-files';
import { withCalls } from '../connect.js';
import type { Call } from '../connect.js';
import { gather, store } from '../load-files.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, plural, print, printJson } from '../terminal.js';

const DESCRIBED_RUNS = 10;

interface Options {
  process?: string;
  entity?: string;
  team?: string;
  status?: string;
  json?: boolean;
}

/** A reporter may be allowed to send a run and not to read it. */
async function describeRun(call: Call, uuid: string): Promise<string> {
  const run = await call<FittedDiagnosis>('get_process_run', { run_uuid: uuid }).catch((error: unknown) =>
    error instanceof Refusal && error.code === 'EXPIRED' ? error : undefined,
  );
  if (run instanceof Refusal) return `${uuid.slice(0, 8)}  Not stored again. ${run.message}`;
  const unsure = run?.source === 'file' && run.unknown.some(({ fact }) => fact === 'outcome');
  return `${uuid.slice(0, 8)}  ${run?.summary ?? 'Recorded. You may report this run, but not read it.'}${unsure ? '\n          The log states no verdict. If you know it, import it again with --status.' : ''}`;
}

export async function importFiles(
  settings: Settings,
  { json, status: word, ...names }: Options,
  paths: string[],
): Promise<number> {
  const status = word === undefined ? undefined : matchWord(ENDED_RUN_STATUSES, word);
  if (word !== undefined && !status)
    throw new UsageError(`--status takes one of ${ENDED_RUN_STATUSES.join(', ')}, not "${word}".`);
  const files = new FileImport({ ...names, status });
  await gather(files, paths);

  await withCalls(settings, async (call) => {
    const { runs, accepted } = await store(files, call);
    if (json) return printJson({ runs });
    for (const uuid of runs.slice(0, DESCRIBED_RUNS)) print(await describeRun(call, uuid));
    return print(
      `Imported ${plural(runs.length, 'run')}${runs.length > 0 && accepted === 0 ? ', with nothing new' : ''}.`,
    );
  });
  note(...files.problems.map(({ path, reason }) => `runlens: ${path} was not imported. ${reason}`));
  return files.problems.length > 0 ? 1 : 0;
}
