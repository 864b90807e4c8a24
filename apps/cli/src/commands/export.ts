import { headOf } from '#sources/recording/recording';
import { withCalls } from '../connect.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note } from '../terminal.js';
import type { JestOptions } from './export-jest.js';

interface Options extends Partial<JestOptions> {
  logs?: string;
}

export async function exportRun(
  settings: Settings,
  { jest, logs, ...options }: Options,
  reference: string,
): Promise<void> {
  if (jest === undefined && (options.against ?? options.expect))
    throw new UsageError('--against and --expect go with --jest.');
  const text = await withCalls(settings, (call) => call<string>('export_run', { run_uuid: reference, logs }));
  note(...(headOf(text).omitted ?? []).map((what) => `runlens: left out. ${what}`));
  if (jest === undefined) process.stdout.write(text);
  else (await import('./export-jest.js')).writeJestTest(text, { jest, ...options });
}
