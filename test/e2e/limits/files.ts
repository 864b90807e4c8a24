import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { folderWith, runlens } from '../../support/runlens.js';
import { AT, CAPPED, MB, answer, filler, fresh, post, server, times } from './rig.js';
import type { Case, Complaint } from './rig.js';

async function command(args: string[], input?: Buffer): Promise<Complaint> {
  const { code, stderr } = await runlens(['--url', server.url, '--token', server.token, ...args], {
    env: CAPPED,
    input,
  });
  return code === 0 ? undefined : `${code} ${stderr}`;
}

async function importFile(name: string, content: string | Buffer): Promise<Complaint> {
  const folder = folderWith({ [name]: content });
  return command(['import', join(folder, name)]).finally(() => rmSync(folder, { recursive: true }));
}

const log = (bytes: number): Buffer => Buffer.alloc(bytes, `${filler(127)}\n`);
const workflow = (status: object = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Workflow',
  metadata: { name: 'build', namespace: 'ci', uid: fresh(), creationTimestamp: AT },
  status: { phase: 'Succeeded', startedAt: AT, finishedAt: AT, ...status },
});
/** An Argo workflow in YAML, with further lines that the import passes over. */
const workflowWith = (lines: string): string =>
  Object.entries(workflow())
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('') + lines;
const TOO_LARGE = /^1 .*larger than the limit of 256 MB/s;

export const FILE_CASES: Record<string, Case> = {
  "A line of a command's output": {
    async attempt(length) {
      const name = fresh();
      const script = `process.stdout.write('a b.'.repeat(${length}).slice(0, ${length}))`;
      await command(['exec', '--process', name, '--', process.execPath, '-e', script]);
      const { items } = await answer('list_process_runs', { body: { process: name } });
      const { status, text } = await fetch(`${server.url}/api/v2/process-runs/${items[0].uuid}/export`, {
        headers: { authorization: `Bearer ${server.token}` },
      }).then(async (response) => ({ status: response.status, text: await response.text() }));
      return text.length > length ? undefined : `${status} ${/\[\d+ characters left out\]/.exec(text)?.[0]}`;
    },
    past: /characters left out/,
    heavy: true,
  },
  'An imported file': { attempt: (bytes) => importFile('a.log', log(bytes)), past: TOO_LARGE, heavy: true },
  'Standard input or a pipe': {
    attempt: (bytes) => command(['import', '-'], log(bytes)),
    past: TOO_LARGE,
    heavy: true,
  },
  'A gzipped file, unpacked': {
    attempt: (bytes) => importFile('b.log.gz', gzipSync(log(bytes), { level: 1 })),
    past: TOO_LARGE,
    heavy: true,
  },
  'A zip archive, unpacked': {
    attempt: (bytes) =>
      importFile('c.zip', Buffer.from(zipSync({ 'c.log': log(bytes - MB), 'd.log': log(MB) }, { level: 1 }))),
    past: TOO_LARGE,
    heavy: true,
  },
  "Argo's `compressedNodes`, unpacked": {
    attempt: (bytes) =>
      post('/imports', workflow({ compressedNodes: gzipSync('{}'.padEnd(bytes), { level: 1 }).toString('base64') })),
    past: /compressedNodes .* 128 MB/,
    heavy: true,
  },
  'An imported YAML file': {
    attempt: (bytes) => importFile('a.yaml', workflowWith('# ').padEnd(bytes, 'a')),
    past: /^1 .*YAML is read up to 64 MB/s,
    heavy: true,
  },
  'Nesting of YAML': {
    attempt: (levels) =>
      importFile('a.yaml', workflowWith(`other: ${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}`)),
    past: /^1 .*nests deeper than 200/s,
  },
  'Anchors and aliases in a YAML document': {
    attempt: (count) => post('/imports', workflowWith(times(count, (i) => `k${i}: &a${i} 1\n`).join(''))),
    past: /anchors and aliases/,
  },
  'Tokens of a YAML document, for each MB of heap': {
    attempt(tokens) {
      const env = { ...process.env, ...CAPPED };
      const heap = Number(execFileSync(process.execPath, ['-p', 'v8.getHeapStatistics().heap_size_limit'], { env }));
      return post('/imports', workflowWith(`other: [${'{},'.repeat((tokens * heap) / MB / 3)}]`));
    },
    past: /does not fit in memory/,
    slack: 1,
    heavy: true,
  },
};
