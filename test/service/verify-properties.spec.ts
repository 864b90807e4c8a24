import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Refusal } from '#operations/refusal';
import { githubJob, githubRun } from '../support/github-files.js';
import { gitlabJob, gitlabPipeline } from '../support/gitlab-files.js';
import { openInstance } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { Dice, propertyRuns, rolls } from '../support/random-process.js';
import { failedRun, iso, started } from './fixtures.js';
import { SOUND, WAITS } from './integrity-fixtures.js';
import { streamsOf, sweep } from './removal-fixtures.js';

type Made = Record<'uuids' | 'tokens' | 'recordings', string[]>;

/** One random thing that a user does. Much of it is refused, which is fine. */
async function act(own: Lens, dice: Dice, { uuids, tokens, recordings }: Made): Promise<unknown> {
  const entity = dice.pick(['api', 'web', 'db']);
  const event = () => ({
    run: dice.pick(['r1', 'r2', 'r3']),
    at: iso(own.clock.now - dice.below(9) * 1000),
    runAttempt: dice.pick([1, 1, 2, 3]),
    ...dice.pick<object>([
      { type: 'RunStarted', process: dice.pick(['p', 'q']), entity, labels: { branch: dice.pick(['a', 'hunter22']) } },
      { type: 'RunStarted', process: 'p', parameters: { password: 'hunter22' } },
      { type: 'StepStarted', step: dice.pick(['s', 't']), attempt: dice.pick([1, 2]) },
      { type: 'LogAppended', step: 's', text: `Error: ${dice.pick(['full', 'hunter22'])}\n` },
      { type: 'StepFinished', step: 's', attempt: dice.pick([1, 2]), status: dice.pick(['Failed', 'Success']) },
      { type: 'Heartbeat', ttlSeconds: 30 },
      { type: 'RunFinished', status: dice.pick(['Failed', 'Completed']) },
    ]),
  });
  const report = () => own.report(Array.from({ length: 1 + dice.below(4) }, event));
  const conclusion = dice.pick(['failure', 'success']);
  const run_uuid = dice.pick(['r1', 'r2', 'r3', '900', ...uuids]);
  const [now, status] = [iso(own.clock.now), dice.pick(['failed', 'success'])];
  const times = { created_at: now, started_at: now, finished_at: now };
  return dice.pick<() => Promise<unknown>>([
    report,
    report,
    report,
    () => own.call('import_runs', { body: githubRun({ run_attempt: dice.pick([1, 2]), conclusion }) }),
    () => own.call('import_runs', { body: githubJob(dice.below(3) + 1, 'test', conclusion) }),
    async () => uuids.push((await own.call('curated_run_process', { process: 'waits', entity })).instanceUUID),
    () =>
      own.call('control_process_run', {
        run_uuid: dice.pick(uuids),
        body: { action: dice.pick(['pause', 'resume', 'stop', 'retry', 'restart']) },
      }),
    () => {
      const events = failedRun(dice.pick(['r1', 'r2']), { entity, log: `Error: ${status}\n` });
      return own.report(events.map((one) => Object.assign(one, { at: now })));
    },
    // Another job of the same name is a retry.
    () => own.call('import_runs', { body: gitlabJob(dice.below(4) + 1, 'test', status, dice.oneIn(2) ? times : {}) }),
    () => own.call('import_runs', { body: gitlabPipeline({ status, finished_at: now, updated_at: now }) }),
    () => sweep(own, dice.pick([{ logs: '1h' }, { runs: '1h' }, { logs: '1h', runs: '3h' }])),
    () => sweep(own),
    () => own.call('purge_run_logs', { run_uuid }),
    async () => recordings.push(await own.call('export_run', { run_uuid })),
    async () =>
      uuids.push(...Object.values<string>((await own.call('import_recording', { body: dice.pick(recordings) })).runs)),
    async () => expect(await own.call('verify_store')).toEqual(SOUND),
    () => own.call('rebuild_views'),
    () => own.apply({ kind: 'Entity', resource: 'services', slug: entity, name: `Name ${dice.below(9)}` }),
    () => own.call('delete_definition', { kind: 'Entity', reference: entity }),
    async () => tokens.push((await own.call('create_token', { body: { user: 'admin' } })).id),
    () => own.call('revoke_token', { token_id: dice.pick(tokens) }),
    async () => {
      own.clock.now += 7_200_000;
      await own.instance.services.dispatcher.start();
    },
  ])();
}

/** What has become of the store's runs, to show that the property reaches each case. */
async function metIn(own: Lens): Promise<string[]> {
  const events: any[] = await streamsOf(own, 'run-');
  const expired = new Set(events.filter(({ type }) => type === 'RunExpired').map(({ stream }) => stream));
  const { items } = await own.list({ limit: 500, maxBytes: 1_000_000 });
  return [
    ...events.map(({ type, data }) => (type === 'LogsRemoved' ? data.reason : type)),
    ...items.map(({ uuid, process, source, attempt }: any) =>
      expired.has(`run-${uuid}`) ? 'revived' : process === 'foreign' ? 'recording' : `${source} ${attempt}`,
    ),
  ];
}

it('rebuilt views equal live ones and give the same answers, whatever is recorded, removed or checked meanwhile', async () => {
  const other = await openInstance();
  await other.report(failedRun('far', { process: 'foreign', log: 'Error: far away\n' }));
  const foreign = await other.call('export_run', { run_uuid: 'far' });
  await other.close();
  const seen = new Set<string>();
  const property = fc.asyncProperty(rolls(500), async (moves) => {
    const [own, dice] = [await openInstance(), new Dice(moves)];
    try {
      await own.apply(
        { kind: 'Resource', slug: 'services' },
        { kind: 'Entity', resource: 'services', slug: 'api' },
        WAITS,
      );
      await own.report([started('r1'), ...failedRun('r2', { log: 'Error: old\n' })]);
      for (const body of [gitlabPipeline(), gitlabJob(1, 'test', 'failed')]) await own.call('import_runs', { body });
      await sweep(own, dice.pick([{ logs: '1h' }, { runs: '1h' }, { logs: '9999d' }]));
      const made: Made = { uuids: [], tokens: [], recordings: [foreign] };
      while (!dice.spent) {
        const acts = Array.from({ length: 1 + dice.below(3) }, () => act(own, dice, made));
        for (const result of await Promise.allSettled(acts))
          if (result.status === 'rejected' && !(result.reason instanceof Refusal)) throw result.reason;
        own.clock.now += dice.below(3);
        for (const what of await metIn(own)) seen.add(what);
        if (dice.oneIn(12)) await own.restart();
      }
      await own.instance.services.dispatcher.stop(0);
      const answers = async () => [
        (await own.list({ anyAttempt: true, limit: 500, maxBytes: 1_000_000 })).items,
        (await own.list({ groupBy: ['process', 'failure'], metrics: true })).groups,
        await own.call('list_tokens'),
        await own.call('query_catalog'),
      ];
      expect(await own.call('verify_store')).toEqual(SOUND);
      const live = await answers();
      await own.call('rebuild_views');
      expect(await answers()).toEqual(live);
      expect(await own.call('verify_store')).toEqual(SOUND);
    } finally {
      await own.close();
    }
  });
  await fc.assert(property, propertyRuns(12));
  const cases = ['RunExpired', 'expired', 'purged', 'revived', 'recording', 'gitlab 2'];
  expect(cases.filter((what) => !seen.has(what))).toEqual([]);
}, 600_000);
