import type { ApplyAnswer } from '#catalog/apply-definitions';
import { messageOf } from '#operations/refusal';
import { ROOMY, withCalls } from '../connect.js';
import { filesAt, readText } from '../read-files.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, print, printJson, table } from '../terminal.js';

interface Options {
  file?: string[];
  dryRun?: boolean;
  json?: boolean;
}

export async function apply(settings: Settings, { file = [], dryRun, json }: Options, bare: string[]): Promise<void> {
  const paths = [...file, ...bare];
  if (paths.length === 0) throw new UsageError('Name a file or a folder to apply, or - for standard input.');
  const files: { name: string; text: string }[] = [];
  for (const path of paths.flatMap((given) => filesAt(given, /\.(?:ya?ml|json)$/i))) {
    const { path: name, text } = await readText(path).catch((error: unknown) => {
      throw new Error(`${path}: ${messageOf(error)}`);
    });
    files.push({ name, text });
  }
  if (files.every(({ text }) => text.trim() === '')) throw new Error(`There is no definition in ${paths.join(', ')}.`);
  const answer = await withCalls(settings, (call) =>
    call<ApplyAnswer>('apply_definitions', { body: { files, dryRun, ...ROOMY } }),
  );
  if (json) return printJson(answer);
  const { created, updated, unchanged, changes } = answer;
  print(
    ...(await table(
      undefined,
      changes.map(({ action, kind, key }) => [action, kind, key]),
    )),
    `${created} created, ${updated} updated, ${unchanged} unchanged.${dryRun ? ' This was a dry run: nothing was stored.' : ''}`,
  );
  note(...(answer.hints ?? []));
}
