import { describe, expect, it } from '@jest/globals';
import { given, matchers } from './testing.js';
import type { RunlensMatchers } from './testing.js';

declare module 'expect' {
  interface Matchers<R> extends RunlensMatchers<R> {}
}
expect.extend(matchers);

const definitions = [
  {
    kind: 'Action',
    slug: 'release',
    type: 'http',
    request: {
      method: 'POST',
      url: 'https://deployer.example.com/{{ process.region }}',
      body: { size: '{{ entity.properties.size }}' },
    },
    retry: { retries: 1, baseDelay: '1m' },
  },
  {
    kind: 'Action',
    slug: 'announce',
    type: 'command',
    command: ['echo', '{{ store.id }}'],
    approval: { teams: ['leads'], required: 2, timeout: '1d' },
  },
  {
    kind: 'Process',
    slug: 'deploy',
    resources: ['services'],
    parameters: { region: { type: 'string', required: true, default: 'eu' } },
    elements: [
      {
        id: 'release',
        type: 'task',
        action: 'release',
        store: [{ path: 'id', value: '{{ response.body.id }}' }],
        next: ['settle'],
      },
      { id: 'settle', type: 'timer', delay: '30m', next: ['gate'] },
      { id: 'gate', type: 'exclusive', cases: [{ when: 'store.id > 0', next: 'announce' }], next: ['done'] },
      { id: 'announce', type: 'task', action: 'announce' },
      { id: 'done', type: 'end' },
    ],
  },
];
const deploy = (options: object = {}) => given({ definitions, entity: { properties: { size: 3 } }, ...options });
const RELEASED = { response: { body: { id: 7 } } };

describe('a simulated run', () => {
  it('goes step by step, on a clock that the test moves', () => {
    const run = deploy();
    expect(run).toHaveSent('release', { url: 'https://deployer.example.com/eu', body: { size: 3 } });
    run.when.fails('release').when.timePasses('59s');
    expect(() => run.when.succeeds('release')).toThrow('not waiting for that');
    run.when.timePasses('1s').when.succeeds('release', RELEASED.response);
    expect(run).toWaitOn('settle');
    run.when.timePasses('2d');
    expect(run).toFailAt('announce');
    expect(run.when.controlled('retry')).toWaitOn('announce');
  });

  it('takes scripted outcomes, one for each try, and skips time to its end', () => {
    const run = deploy({
      outcomes: { release: ['Failed', RELEASED], announce: ['approve', 'Success'] },
      now: '2031-01-01T00:00:00Z',
    }).finish();
    expect(run).toEndAs('Completed');
    expect(run).toHaveRun('release', 'announce');
    expect(run).not.toHaveRun('announce', 'release');
    expect(run).toHaveSent('announce', { argv: ['echo', '7'] });
    expect(run.now).toEqual(new Date('2031-01-01T00:31:00Z'));
  });

  it('does not let an approval lapse that it was merely told nothing of', () => {
    expect(deploy({ outcomes: { release: RELEASED } }).finish()).toMatchObject({
      status: null,
      unknown: [{ step: 'announce' }],
    });
  });

  it('cuts off a task under way when the run is stopped', () => {
    expect(deploy({}).when.controlled('stop')).toEndAs('Cancelled');
  });

  it('takes no branch on a response that was only assumed', () => {
    expect(deploy({ otherwise: 'Success' }).finish().unknown).toEqual([
      { step: 'gate', reason: expect.stringContaining('store.id') },
    ]);
  });

  it('fails a matcher with its path', () => {
    const run = deploy({ outcomes: { release: { status: 'Failed', message: 'HTTP 503' } } }).finish();
    expect(() => expect(run).toEndAs('Completed')).toThrow(
      /deploy ends as Failed at release: HTTP 503\n {2}release {2}Failed +2 tries; POST https/,
    );
  });
});
