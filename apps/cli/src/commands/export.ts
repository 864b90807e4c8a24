import { headOf } from '#sources/recording/recording';
import { withCalls } from '../connect.js';
import type { Settings } from '../settings.js';
import { note } from '../terminal.js';

interface Options {
  logs?: string;
}

export async function exportRun(settings: Settings, { logs }: Options, reference: string): Promise<void> {
  const text = await withCalls(settings, (call) => call<string>('export_run', { run_uuid: reference, logs }));
  const { omitted = [] } = headOf(text);
  note(...omitted.map((what) => `runlens: left out. ${what}`));
  process.stdout.write(text);
}
