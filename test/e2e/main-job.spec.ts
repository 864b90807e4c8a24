import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { githubAnnotation, githubJob, githubRun } from '../support/github-files.js';
import { HTTP_CLIENTS, STDIO_CLIENTS, failuresSeenBy } from '../support/mcp-clients.js';
import { Cli, folderWith } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const cli = new Cli();
const REASONS = {
  github: { element: 'unit / Run tests', message: expect.stringContaining('expected 1999 to equal 2000'), exitCode: 3 },
  exec: { element: 'node check.cjs', message: expect.stringContaining("Cannot find module './prices'"), exitCode: 1 },
};

beforeAll(async () => {
  const files = folderWith({
    'run.json': githubRun(),
    'jobs.json': {
      total_count: 2,
      jobs: [githubJob(8000001, 'lint', 'success'), githubJob(8000002, 'unit', 'failure')],
    },
    'annotations.json': [
      githubAnnotation('Process completed with exit code 3.'),
      githubAnnotation('AssertionError: expected 1999 to equal 2000', { path: 'src/total.spec.ts', start_line: 31 }),
    ],
  });
  await cli.text(['import', files]);
  const cwd = folderWith({ 'check.cjs': "console.log('checking prices');\nrequire('./prices');\n" });
  await cli.run(['exec', '--process', 'prices', '--', 'node', 'check.cjs'], { cwd });
});

describe('an imported run and a recorded command', () => {
  it.each(Object.entries(STDIO_CLIENTS))('tell their failing step and reason to %s over stdio', async (_, connect) => {
    expect(await failuresSeenBy(await connect(cli.data))).toMatchObject(REASONS);
  });

  describe('on a server', () => {
    let server: Server;
    beforeAll(async () => void (server = await cli.serve()));
    afterAll(() => server.stop());

    it.each(Object.entries(HTTP_CLIENTS))('tell their failing step and reason to %s over HTTP', async (_, connect) => {
      expect(await failuresSeenBy(await connect(server))).toMatchObject(REASONS);
    });
  });
});
