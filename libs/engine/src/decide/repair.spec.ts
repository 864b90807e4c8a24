import { describe, expect, it } from '@jest/globals';
import { given, task } from '../../../../test/support/simulation.js';
import { stopReasonOf } from './findings.js';

const loop = (fields: object = {}) => ({
  id: 'mend',
  type: 'loop',
  body: 'review',
  repair: { findings: 'review.findings', to: 'repair' },
  ...fields,
});
const review = (rule: object = {}) =>
  task('review', [], { store: [{ path: 'review', value: '{{ response.body }}', ...rule }] });
const after = (...reviews: unknown[]) =>
  reviews.reduce<ReturnType<typeof given>>(
    (run, findings) => run.succeed('review', { findings }),
    given([loop(), review()]),
  );

describe('findings', () => {
  const finding = (id: string, line: number, file = 'a.ts') => ({
    id,
    location: { file: `${file}:${line}`, start_line: line },
    message: `Lines ${line}-${line + 2} leak the handle.`,
  });

  it('are the same at other lines, under other ids and in another order', () => {
    const reviews = [
      [finding('F1', 3), 'b.ts:4:1 lacks a test'],
      ['b.ts:90:7 lacks a test', finding('F2', 40)],
    ];
    expect(stopReasonOf(reviews)).toBe('repeated_findings');
  });

  it('differ by their file, whatever id they are given, and by their id where that is all', () => {
    expect(stopReasonOf([[finding('F1', 3, 'step-1.ts')], [finding('F1', 3, 'step-2.ts')]])).toBe('no_progress');
    expect(stopReasonOf([[{ id: 1 }], [{ id: 2 }]])).toBe('no_progress');
  });

  it('count once for each place, so that fixing one of two is progress', () => {
    expect(stopReasonOf([[finding('F1', 3), finding('F2', 9)], [finding('F1', 9)]])).toBeUndefined();
  });
});

describe('a repair loop', () => {
  it('gives the next round the open findings as they were written', () => {
    expect(after(['{{ x }}']).state.store).toEqual({
      review: {},
      repair: { reason: null, round: 2, open: ['{{ x }}'] },
    });
  });

  it.each([[null], ['none'], [{}]])('fails on %j for findings, and a retry reviews again', (findings) => {
    const run = after(findings);
    expect([run.verdict, run.messageOf('mend')]).toEqual(['Failed at mend', expect.stringContaining('not a list')]);
    expect(run.again('retry').succeed('review', { findings: [] }).verdict).toBe('Completed');
  });

  it('does not pass on findings from before the round', () => {
    const early = {
      id: 'early',
      type: 'template',
      to: 'review.findings',
      template: '{{ "" | split: "," }}',
      next: 'mend',
    };
    const run = given([early, loop(), review()], { skipped: ['review'] });
    expect(run.messageOf('mend')).toBe('No review wrote store.review.findings in round 1.');
  });

  it('keeps its rounds when a failed step in it is retried', () => {
    const run = after(['a'])
      .fail('review')
      .again('retry')
      .succeed('review', { findings: ['a'] });
    expect(run.messageOf('mend')).toMatch(/repeated_findings in round 2.* Open: a$/);
  });

  it('has three more rounds after a stop, which begin with what was open', () => {
    const run = after(['a'], ['a']).again('retry');
    expect([run.steps('running'), run.state.store.repair]).toEqual([
      ['review[2]'],
      { reason: null, round: 3, open: ['a'] },
    ]);
    for (const findings of [['a', 'b', 'c'], ['a', 'b'], ['a']]) run.succeed('review', { findings });
    expect(run.messageOf('mend')).toContain('cap in round 5');
  });

  it('lets a gateway route on its reason', () => {
    const pick = {
      id: 'pick',
      type: 'exclusive',
      cases: { when: 'store.repair.reason == "no_progress"', next: 'ask' },
    };
    const run = given([loop({ tolerateFailure: true, next: 'pick' }), review(), pick, task('ask')]);
    for (const findings of [['a'], ['b']]) run.succeed('review', { findings });
    expect(run.steps('running')).toEqual(['ask']);
  });

  it.each([
    [loop({ count: 2 }), review(), 'exactly one of'],
    [loop(), review({ path: 'other' }), 'Nothing in the loop writes'],
    [loop(), review({ secret: true }), 'cannot be secret'],
    [loop({ repair: { findings: 'review.findings', to: 'review.verdict' } }), review(), 'Only the loop itself'],
  ])('is refused where it could not work (%#)', (own, body, message) => {
    expect(() => given([own, body])).toThrow(message);
  });
});
