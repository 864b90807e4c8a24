import type { ApplyAnswer, Impact } from '#catalog/apply-definitions';
import { messageOf } from '#operations/refusal';
import { ROOMY, withCalls } from '../connect.js';
import { filesAt, readText } from '../read-files.js';
import { UsageError } from '../settings.js';
import type { Settings } from '../settings.js';
import { note, paint, plural, print, printJson, table } from '../terminal.js';

interface Options {
  file?: string[];
  dryRun?: boolean;
  json?: boolean;
}

function impactLines({ process, because, activeRuns, replayed, changed, changedRuns }: Impact): string[] {
  const lines = [
    ...because,
    ...(activeRuns > 0 ? [`${plural(activeRuns, 'active run')} would go on with the old definitions.`] : []),
    ...(replayed > 0 ? [`${changed} of ${plural(replayed, 'recent run')} would have gone another way.`] : []),
    ...changedRuns.flatMap(({ uuid, entity, status, would, difference }) => [
      `  ${uuid.slice(0, 8)} on ${entity}: ${status} → ${would ?? 'not known'}`,
      `    ${difference}`,
    ]),
  ];
  return ['', paint('bold', `Process ${process}`), ...lines.map((line) => `  ${line}`)];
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
  const { created, updated, unchanged, changes, impact = [] } = answer;
  print(
    ...(await table(
      undefined,
      changes.map(({ action, kind, key }) => [action, kind, key]),
    )),
    ...(impact.length > 0 ? [...impact.flatMap(impactLines), ''] : []),
    `${created} created, ${updated} updated, ${unchanged} unchanged.${dryRun ? ' This was a dry run: nothing was stored.' : ''}`,
  );
  note(...(answer.hints ?? []));
}
