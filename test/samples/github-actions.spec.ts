import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { rest } from '../support/http.js';
import { HTTP_CLIENTS, STDIO_CLIENTS, failuresSeenBy } from '../support/mcp-clients.js';
import { Cli, ROOT } from '../support/runlens.js';
import type { Server } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/github-actions');
const ANNOTATIONS = join(SAMPLES, 'rest/check-run-61806350920.annotations.json');
const FILES = ['rest', 'webhooks']
  .flatMap((folder) => readdirSync(join(SAMPLES, folder)).map((name) => `${folder}/${name}`))
  .filter((name) => !name.includes('annotations'));
const STATUSES: Record<string, string> = {
  success: 'Completed',
  failure: 'Failed',
  queued: 'Created',
  in_progress: 'Running',
  waiting: 'Wait',
};

/** What a file says of its run, read without the importer. */
function shownBy(name: string) {
  const file = JSON.parse(readFileSync(join(SAMPLES, name), 'utf8'));
  const body = file.payload ?? file;
  const [item] = [body.workflow_run ?? body.workflow_job ?? body.jobs ?? body].flat();
  const step = item.steps?.find(({ conclusion }: any) => conclusion === 'failure');
  const failedJob = item.run_id && item.conclusion === 'failure';
  return {
    status: STATUSES[item.conclusion ?? item.status],
    attempt: item.run_attempt,
    element: failedJob ? [item.name, step?.name].filter(Boolean).join(' / ') : null,
  };
}

describe('run 21458831126 and a failing command', () => {
  const cli = new Cli();
  const reasons = {
    github: {
      element: expect.stringMatching(/^Validate PR title \/ Run amannn\/action-semantic-pull-request/),
      message: expect.stringContaining('No release type found in pull request title'),
    },
    exec: { element: 'ls no-such-file', message: expect.stringContaining('No such file or directory') },
  };
  let server: Server;

  beforeAll(async () => {
    await cli.text([
      'import',
      ...['json', 'jobs.json'].map((end) => join(SAMPLES, `rest/run-21458831126.${end}`)),
      ANNOTATIONS,
    ]);
    await cli.run(['exec', '--process', 'listing', '--', 'ls', 'no-such-file']);
    server = await cli.serve();
  });

  it.each(Object.entries(HTTP_CLIENTS))('tell their step and reason to %s over HTTP', async (_, connect) => {
    expect(await failuresSeenBy(await connect(server))).toMatchObject(reasons);
  });

  it.each(Object.entries(STDIO_CLIENTS))('tell their step and reason to %s over stdio', async (_, connect) => {
    expect(await failuresSeenBy(await connect(cli.data))).toMatchObject(reasons);
  });
});

describe('the GitHub Actions samples', () => {
  it.each(FILES)('%s imports with the status and failing step that it shows', async (name) => {
    const cli = new Cli();
    const { runs } = await cli.json(['import', join(SAMPLES, name)]);
    const { status, attempt, failureReason } = await cli.json(['why', runs[0]]);
    expect({ status, attempt, element: failureReason?.element ?? null }).toEqual(shownBy(name));
  });

  it('give the same runs together, one by one in either order, and again', async () => {
    const paths = FILES.map((name) => join(SAMPLES, name));
    const annotated = [ANNOTATIONS, join(SAMPLES, 'rest/run-21458831126.jobs.json')];
    const singly = [...paths.map((path) => [path]), annotated];
    const runsAfter = async (imports: string[][]) => {
      const cli = new Cli();
      const server = await cli.serve();
      for (const files of imports) await cli.text(['import', '--json', ...files]);
      const { items } = await rest(server, 'POST /process-runs/query', { limit: 100 });
      const runs = await Promise.all(items.map(({ uuid }: any) => rest(server, `GET /process-runs/${uuid}`)));
      expect(await cli.text(['import', ...imports[0]!])).toContain('with nothing new');
      return runs;
    };
    const [together, forwards, backwards] = await Promise.all(
      [[[SAMPLES]], singly, singly.toReversed()].map(runsAfter),
    );
    expect(together!.length).toBeGreaterThan(10);
    expect(backwards).toEqual(forwards);
    expect(together).toEqual(forwards);
  }, 180_000);
});
