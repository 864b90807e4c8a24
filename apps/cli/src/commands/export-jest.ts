import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { stringify } from 'yaml';
import type { Plan } from '#engine/plan/plan';
import { matchWord } from '#operations/json';
import { ENDED_RUN_STATUSES } from '#runs/statuses';
import { readRecording } from '#sources/recording/recording';
import { definitionFiles, ofKind, planFrom, readDefinitions } from '#testing/definitions';
import { RecordedRun } from '#testing/recorded-run';
import { diagnosisOf } from '#testing/recordings';
import { UsageError } from '../settings.js';
import { print } from '../terminal.js';

export interface JestOptions {
  jest: string;
  against?: string[];
  expect?: string;
}

const literal = (value: unknown): string => JSON.stringify(value);

function projectOf(folder: string): { root: string; isModule: boolean } | undefined {
  const path = join(folder, 'package.json');
  if (existsSync(path)) return { root: folder, isModule: /"type"\s*:\s*"module"/.test(readFileSync(path, 'utf8')) };
  return dirname(folder) === folder ? undefined : projectOf(dirname(folder));
}

/** The project's files that define the process or one of its actions. Any other YAML or JSON is passed over. */
function filesDefining({ process, actions }: Plan, root: string): string[] {
  const slugs = { Process: [process.slug], Action: actions.map(({ slug }) => slug) };
  return definitionFiles(root).filter((path) => {
    if (!/\bkind"?\s*:\s*["']?(?:process|action)\b/i.test(readFileSync(path, 'utf8'))) return false;
    const written = readDefinitions(path);
    return (['Process', 'Action'] as const).some((kind) =>
      ofKind(written, kind).some(([slug]) => slugs[kind].includes(slug)),
    );
  });
}

function definitionsFor(plan: Plan, { jest: folder, against }: JestOptions, root: string | undefined): string[] {
  const found = against ?? (root === undefined ? [] : filesDefining(plan, root));
  if (found.length > 0) {
    planFrom(readDefinitions(found), plan.process.slug, plan);
    return found;
  }
  const path = join(folder, `${plan.process.slug.replace(/[^\w.-]+/g, '-')}.yaml`);
  const documents = [plan.process, ...plan.actions].map((item) =>
    stringify(Object.assign({}, item, { uuid: undefined })),
  );
  writeFileSync(path, documents.join('---\n'), { flag: 'wx' });
  print(`No file of this project defines ${plan.process.slug}, so its definitions were written to ${path}.`);
  return [path];
}

function simulation(title: string, recording: string, definitions: string[], wanted: string): string {
  return `expect.extend(matchers);

test(${literal(`${title} ends as ${wanted}`)}, () => {
  const run = given({
    recording: ${recording},
    definitions: [${definitions.join(', ')}],
    // A task that the recorded run never reached is assumed to succeed, and an approval to be given.
    otherwise: 'Success',
    // To say otherwise: { build: 'Failed', ask: 'yes', create: { response: { body: { id: 7 } } } }
    outcomes: {},
  });

  expect(run.finish()).toEndAs(${literal(wanted)});
});
`;
}

/** Writes the recording, and a test of it that stock Jest runs. */
export function writeJestTest(text: string, options: JestOptions): void {
  const wanted = matchWord(ENDED_RUN_STATUSES, options.expect ?? 'Completed');
  if (!wanted) throw new UsageError(`--expect takes one of ${ENDED_RUN_STATUSES.join(', ')}, not "${options.expect}".`);
  const recording = readRecording(text);
  const { head, events } = recording;
  const recorded = events[0]?.plan === undefined ? undefined : new RecordedRun(recording);
  const process = events.flatMap((event) => ('process' in event && event.process) || [])[0] ?? 'run';
  const name = `${process
    .replace(/[^\w.-]+/g, '-')
    .replace(/^\W+/, '')
    .slice(0, 60)}-${head.run.slice(0, 8)}`;
  const [file, test] = [join(options.jest, `${name}.ndjson`), join(options.jest, `${name}.test.js`)];
  if (existsSync(test)) throw new Error(`${test} exists, and may have been edited. Delete it first.`);
  mkdirSync(options.jest, { recursive: true });

  const project = projectOf(resolve(options.jest));
  const pathTo = (path: string): string => `here(${literal(relative(options.jest, path).replaceAll(sep, '/'))})`;
  const title = `${process}, as in run ${head.run.slice(0, 8)},`;
  const body = recorded
    ? simulation(title, pathTo(file), definitionsFor(recorded.plan, options, project?.root).map(pathTo), wanted)
    : `test(${literal(`${title} is diagnosed as it was`)}, () => {\n  expect(diagnoseRun(${pathTo(file)})).toEqual(${JSON.stringify(diagnosisOf(recording), null, 2).replaceAll('\n', '\n  ')});\n});\n`;
  const names = recorded ? '{ given, matchers }' : '{ diagnoseRun }';
  // Jest takes a project's .js files as ES modules just when its package says so.
  const opening = project?.isModule
    ? `import { join } from 'node:path';\nimport ${names} from 'runlens/testing';\n\nconst here = (path) => join(expect.getState().testPath, '..', path);`
    : `const { join } = require('node:path');\nconst ${names} = require('runlens/testing');\n\nconst here = (path) => join(__dirname, path);`;
  writeFileSync(file, text);
  writeFileSync(test, `${opening}\n\n${body}`);
  print(
    `Wrote ${file} and ${test}.`,
    `Run it with: ${project?.isModule ? 'NODE_OPTIONS=--experimental-vm-modules ' : ''}npx jest ${test}`,
  );
}
