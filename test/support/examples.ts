import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { send } from './http.js';
import { ROOT, folderWith, launch } from './runlens.js';

const EXAMPLES = join(ROOT, 'examples');

/** Starts examples/service.mjs on a free port, and gives a folder of the examples' definitions that call it there. */
export async function startExamples() {
  const service = launch(process.execPath, [join(EXAMPLES, 'service.mjs'), '0']);
  const [, url, token] = await service.printed(/listening on (\S+); its token is (\S+)\n/);
  const files = readdirSync(EXAMPLES)
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => [name, readFileSync(join(EXAMPLES, name), 'utf8').replaceAll('http://127.0.0.1:7412', url!)]);
  return {
    folder: folderWith(Object.fromEntries(files)),
    url: url!,
    token: token!,
    state: async () => (await send({ url: url!, token }, 'GET /state')).json,
  };
}

export type Examples = Awaited<ReturnType<typeof startExamples>>;
