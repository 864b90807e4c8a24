import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { Cli, ROOT } from '../support/runlens.js';

const SAMPLES = join(ROOT, '../shared/samples/gitlab-ci');
/** By pipeline: the job that had to pass and did not. */
const FAILING = {
  1053344116: 'vet',
  1053349645: 'test',
  1053671256: 'test',
  1053733851: 'download',
  1152841291: 'download',
  1252248442: undefined,
};

describe('the GitLab samples', () => {
  it.each([
    ['with their jobs', ['json', 'jobs.json']],
    ['as jobs alone', ['jobs.json']],
  ])('give the pipelines %s', async (_, endings) => {
    const cli = new Cli();
    const ids = Object.keys(FAILING);
    await cli.json([
      'import',
      ...ids.flatMap((id) => endings.map((end) => join(SAMPLES, `rest/pipeline-${id}.${end}`))),
    ]);
    const { items } = await cli.json(['runs']);
    expect(items.toReversed().map(({ status, failure }: any) => [status, failure?.split(':')[0]])).toEqual(
      Object.values(FAILING).map((job) => [job ? 'Failed' : 'Completed', job]),
    );
  });

  it.each([
    ['gitlab4j.build-event', 'Running'],
    ['gitlab4j.job-event', 'Created'],
    ['gitlab4j.pipeline-event', 'Completed'],
    ['go-gitlab.job', 'Running'],
    ['go-gitlab.pipeline', 'Completed'],
  ])('give the webhook %s as %s', async (name, status) => {
    const cli = new Cli();
    await cli.json(['import', join(SAMPLES, `webhooks/${name}.json`)]);
    expect((await cli.json(['runs'])).items).toMatchObject([{ status, attempt: 1, source: 'gitlab' }]);
  });
});
