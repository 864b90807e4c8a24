import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Code } from './docs.js';
import { rest } from './http.js';
import { BIN, Cli, ROOT, folderWith, run } from './runlens.js';

export const definitionsIn = (yaml: string): any[] => parseAllDocuments(yaml).flatMap((document) => document.toJS());

const CDEVENT = {
  context: {
    version: '0.4.1',
    id: 'e1',
    source: '/ci',
    type: 'dev.cdevents.pipelinerun.started.0.2.0',
    timestamp: '2026-05-24T10:00:00Z',
  },
  subject: { id: 'run-1', source: '/ci', type: 'pipelineRun', content: { pipelineName: 'build' } },
};

/**
 * A reader's folder, with the examples, the files that the pages take for granted, and a server with the examples'
 * catalog. The pages' ports lead to that server and to `service`, and their absolute paths into the folder.
 */
export async function startTour(service = '') {
  const folder = folderWith({
    'bin/runlens': `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`,
    'backup.sh': '#!/bin/sh\necho saved\n',
    'slack-address.txt': 'http://127.0.0.1/never-called\n',
    'event.json': CDEVENT,
  });
  const inside = (path: string) => join(folder, path);
  for (const script of ['bin/runlens', 'backup.sh']) chmodSync(inside(script), 0o755);
  for (const name of ['etc/prometheus', 'backups', 'safe']) mkdirSync(inside(name), { recursive: true });
  for (const name of ['examples', 'monitoring']) cpSync(join(ROOT, name), inside(name), { recursive: true });

  const cli = new Cli();
  const server = await cli.serve([], { cwd: folder });
  symlinkSync(join(cli.data, 'encryption.key'), inside('safe/encryption.key'));
  const local = (text: string) =>
    text.replaceAll('http://127.0.0.1:7411', server.url).replaceAll('http://127.0.0.1:7412', service);
  for (const name of ['deploy.yaml', 'provision.yaml', 'agents/scaffold/scaffold.yaml'])
    writeFileSync(inside(`examples/${name}`), local(readFileSync(join(ROOT, 'examples', name), 'utf8')));
  const apply = (yaml: string) => rest(server, 'POST /definitions', { definitions: definitionsIn(yaml) });
  await apply(readFileSync(inside('examples/catalog.yaml'), 'utf8'));

  const env = { PATH: `${inside('bin')}:${process.env.PATH}`, RUNLENS_DATA: cli.data, TOKEN: server.token, ROOT };
  /** Runs a block in bash, where every command has to succeed, and gives what it printed. */
  async function type({ at, text }: Pick<Code, 'at' | 'text'>): Promise<string> {
    const script = local(text).replace(/ \/(?=(?:etc|backups|safe|srv)\/)/g, ` ${folder}/`);
    const { code, stdout, stderr } = await run('bash', ['--norc', '-euo', 'pipefail', '-c', script], {
      cwd: folder,
      env,
    });
    // curl exits with 0 whatever the server answers.
    if (code !== 0 || /"error":\{/.test(stdout)) throw new Error(`${at} failed (${code}):\n${stdout}${stderr}`);
    return stdout;
  }
  return { server, folder, apply, type };
}
