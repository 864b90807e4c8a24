import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ENGINE_SOURCE } from '#runs/engine-events';
import type { FittedDiagnosis } from '#runs/diagnosis/fit-diagnosis';
import { FileImport } from '#sources/import-files';
import { headOf } from '#sources/recording/recording';
import { withCalls } from '../connect.js';
import { gather, store } from '../load-files.js';

/** Diagnoses a file's run in a store that lasts no longer than the call. */
export async function diagnoseFile(path: string, args: object): Promise<FittedDiagnosis> {
  const files = new FileImport({});
  await gather(files, [path]);
  const folder = mkdtempSync(join(tmpdir(), 'runlens-why-'));
  const run = await withCalls({ folder }, async (call) => {
    const { runs } = await store(files, call);
    const [problem] = files.problems;
    if (problem) throw new Error(`${problem.path} cannot be read. ${problem.reason}`);
    if (runs.length !== 1) throw new Error(`${path} holds ${runs.length} runs. Import it, and ask for one of them.`);
    return call<FittedDiagnosis>('get_process_run', { run_uuid: runs[0], ...args });
  }).finally(() => rmSync(folder, { recursive: true, force: true }));

  const [recording] = files.recordings;
  const original = recording && headOf(recording.text).run;
  if (run.history) run.unknown.push({ fact: 'history', reason: 'The file holds no other run.' });
  const source = run.definitionVersion ? ENGINE_SOURCE : run.source;
  return { ...run, uuid: original ?? run.uuid, source, history: null, next: [] };
}
