import type { ApplyAnswer } from '#catalog/apply-definitions';
import { messageOf } from '#operations/refusal';
import { ROOMY, withCalls } from '../connect.js';
import { filesAt, readText } from '../read-files.js';
import type { Settings } from '../settings.js';
import { note, print, printJson, table } from '../terminal.js';

interface Options {
  file: string[];
  dryRun?: boolean;
  json?: boolean;
}

export async function apply(settings: Settings, { file, dryRun, json }: Options): Promise<void> {
  const files: { name: string; text: string }[] = [];
  for (const path of file.flatMap((given) => filesAt(given, /\.(?:ya?ml|json)$/i))) {
    const { path: name, text } = await readText(path).catch((error: unknown) => {
      throw new Error(`${path}: ${messageOf(error)}`);
    });
    files.push({ name, text });
  }
  if (files.every(({ text }) => text.trim() === '')) throw new Error(`There is no definition in ${file.join(', ')}.`);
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
