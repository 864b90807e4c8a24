import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { openInstance, refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';

let lens: Lens;
beforeAll(async () => {
  lens = await openInstance();
  await lens.apply(
    { kind: 'Team', slug: 'payments' },
    { kind: 'Action', slug: 'roll-out', type: 'noop', parameters: { percent: { type: 'number' } } },
  );
});
afterAll(() => lens.close());

const apply = (text: string) =>
  lens.call('apply_definitions', { body: { files: [{ name: 'defs.yaml', text }], dryRun: true } });

const process = (...elements: string[]) =>
  [
    'kind: Process',
    'slug: p',
    'parameters: {version: {type: string}}',
    'elements:',
    ...elements.map((one) => `  - ${one}`),
  ].join('\n');
const action = (...lines: string[]) => ['kind: Action', 'slug: a', ...lines].join('\n');
const task = (id: string, rest = '') => `{id: ${id}, type: task, action: roll-out, ${rest}}`;
const pick = '{id: pick, type: exclusive, cases: [{when: process.version, next: a}], next: b}';
const fork = '{id: fork, type: parallel, next: [a, b]}';

/** The line with the fault ends in `# here`. */
const FAULTS: [what: string, text: string, message: string, hint: string][] = [
  [
    'an unknown action',
    process('id: a\n    type: task\n    action: rollout # here'),
    'Action "rollout" is not defined',
    'Did you mean roll-out?',
  ],
  [
    'an unknown element',
    process('id: a\n    type: parallel\n    next:\n      - ship\n      - shpi # here', task('ship')),
    'no element "shpi"',
    'Did you mean ship?',
  ],
  [
    'an unknown team',
    process(`${task('a', 'approval: {teams: payment}')} # here`),
    'Team "payment"',
    'Did you mean payments?',
  ],
  ['an unknown field', process('id: a\n    type: end\n    nxet: b # here'), 'Unknown field', 'Did you mean next?'],
  [
    'a field of another type',
    process('id: a\n    type: end\n    delay: 1s # here'),
    'has no field delay',
    'It takes: id, type',
  ],
  [
    'a missing field',
    process('{id: a, type: loop, body: a} # here'),
    'exactly one of count, over',
    'Give it count or over',
  ],
  [
    'an unknown parameter of the action',
    process(`${task('a', 'with: {percnt: 1}')} # here`),
    'no parameter "percnt"',
    'Did you mean percent?',
  ],
  ['ids that differ only in case', process(task('a'), `${task('A')} # here`), 'Two elements have the id', 'Rename one'],
  [
    'an unreachable element',
    process(task('a'), task('c'), `${task('b', 'next: c')} # here`),
    'Nothing leads to the element b',
    "Name it in another's next",
  ],
  ['a cycle', process(task('a', 'next: b'), `${task('b', 'next: a')} # here`), 'cycle: a → b → a', 'a loop element'],
  [
    'a way out of a loop',
    process('{id: l, type: loop, count: 2, body: a, next: b}', `${task('a', 'next: b')} # here`, task('b')),
    'both inside and outside the loop l',
    'has no next',
  ],
  [
    'a join that cannot complete',
    process(pick, task('a', 'next: j'), task('b', 'next: j'), '{id: j, type: parallel, join: all} # here'),
    'pick takes only one of them',
    'join: any',
  ],
  [
    'a join that does not say what it waits for',
    process(fork, task('a', 'next: j'), task('b', 'next: j'), '{id: j, type: parallel} # here'),
    'Several elements lead to j',
    'Add join: all',
  ],
  [
    'parallel tasks with one target',
    process(fork, task('a', 'mutates: db'), `${task('b', 'mutates: DB')} # here`),
    'a and b may run at the same time',
    'one after the other',
  ],
  [
    'a target shared with the loser of a race',
    process(
      fork,
      task('a', 'next: j, mutates: db'),
      task('b', 'next: j'),
      '{id: j, type: parallel, join: any, next: c}',
      `${task('c', 'mutates: db')} # here`,
    ),
    'a and c may run',
    'one after the other',
  ],
  [
    'a malformed template',
    process("id: a\n    type: error\n    message: '{{ process.version' # here"),
    'not closed',
    'Templates are Liquid',
  ],
  [
    'a template without quotes',
    process('id: a\n    type: template\n    to: x\n    template: {{ process.version }} # here'),
    'mapping inside a key',
    'Put a template in quotes',
  ],
  [
    'an undeclared parameter',
    process("{id: a, type: error, message: '{{ process.verison }}'} # here"),
    'process.verison',
    'Did you mean version?',
  ],
  [
    'a variable that does not exist there',
    process("{id: a, type: error, message: '{{ loop.item }}'} # here"),
    'reads "loop"',
    'Choose from: context',
  ],
  [
    "another language's operators",
    process("{id: a, type: exclusive, cases: {when: 'store.a && store.b', next: b}} # here", task('b')),
    'in the template',
    'and, or, not',
  ],
  [
    'a case that tests nothing',
    process(task('a', 'next: g'), '{id: g, type: exclusive, cases: {status: [], next: b}} # here', task('b')),
    'A case needs',
    'when or status',
  ],
  [
    'a loop over plain text',
    process('{id: l, type: loop, over: store.hosts, body: a} # here', task('a')),
    'over must be a list',
    'or a template',
  ],
  [
    'too many iterations',
    process('{id: l, type: loop, count: 10001, body: a} # here', task('a')),
    'from 0 to 10000',
    'or a template',
  ],
  [
    'a delay that is a list',
    process("{id: a, type: timer, delay: ['{{ store.x }}']} # here"),
    'delay must be',
    'such as 24h',
  ],
  [
    'an unknown time zone',
    process('{id: a, type: timer, schedule: {at: 9:30, everyDays: 1, timezone: Europe/Berln}} # here'),
    'Unknown timezone',
    'Europe/Berlin',
  ],
  [
    'an approval that too few can give',
    process(`${task('a', 'approval: {users: admin, required: 2}')} # here`),
    'needs 2 people, but names only 1',
    'lower required',
  ],
  [
    'a rule with an empty value',
    process(`${task('a', "store: {path: x, value: ''}")} # here`),
    'needs a value',
    "{{ '' }}",
  ],
  [
    'a number that JSON cannot hold',
    process('{id: a, type: template, to: x, template: .inf} # here'),
    'the number .inf',
    'in quotes',
  ],
  [
    'a default of the wrong type',
    action('type: noop', 'parameters:', '  n: {type: number, default: many} # here'),
    'not a number',
    'the default',
  ],
  [
    'a template in the program',
    action('type: command', "command: ['{{ context.tool }}'] # here"),
    'which program runs',
    'as arguments',
  ],
  [
    'a template in the origin that gets credentials',
    action('type: http', 'credentials: {secret: key}', "request: {url: 'https://{{ context.host }}/'} # here"),
    'where the credentials are sent',
    'scheme, host and port',
  ],
  ['broken YAML', action('type: noop', 'type: http # here'), 'must be unique', 'Mend the YAML'],
];

it.each(FAULTS)('refuses %s with the file, the line and a suggestion', async (_, text, message, hint) => {
  const file = `{kind: Team, slug: first}\n---\n# A comment.\n${text}\n`;
  const line = file.split('\n').findIndex((one) => one.endsWith('# here')) + 1;
  const refusal = await refusalOf(apply(file));
  expect(refusal).toEqual({
    status: 400,
    code: 'DEFINITION_INVALID',
    message: expect.stringContaining(message),
    hint: expect.stringContaining(hint),
  });
  expect(refusal.message).toMatch(new RegExp(`^defs.yaml:${line}: `));
  expect(await refusalOf(apply(`\ufeff${file.replaceAll('\n', '\r\n')}`))).toEqual(refusal);
});

it.each([
  ['one after the other', process(task('a', 'mutates: db, next: b'), task('b', 'mutates: db'))],
  ['as alternatives', process(pick, task('a', 'mutates: db'), task('b', 'mutates: db'))],
  [
    'before and after the join of alternatives',
    process(
      pick,
      task('a', 'mutates: db, next: j'),
      task('b', 'next: j'),
      '{id: j, type: parallel, join: any, next: c}',
      task('c', 'mutates: db'),
    ),
  ],
])('lets two tasks change one target %s', async (_, text) => {
  expect(await apply(text)).toMatchObject({ created: 1 });
});
