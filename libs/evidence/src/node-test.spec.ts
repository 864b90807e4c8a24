import { describe, expect, it } from '@jest/globals';
import { isQuoted } from './cause.js';
import { fingerprintOf } from './fingerprint.js';
import { LogReader } from './log-reader.js';

const read = (...lines: string[]) => new LogReader().push(`${lines.join('\n')}\n`).result();
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
const tap = (name: string, ...fields: string[]) => [
  `not ok 1 - ${name}`,
  ...indented(['---', 'duration_ms: 0.75', "failureType: 'testCodeFailure'", ...fields, '...']),
];
const spec = (name: string, ...error: string[]) => [
  `✖ ${name} (0.752442ms)`,
  ...indented([...error, '    at TestContext.<anonymous> (file:///app/a.test.mjs:3:37)']),
  '',
];
const UNEQUAL = ['Expected values to be strictly equal:', '', 'false !== true', ''];
const tapUnequal = (name: string) => tap(name, 'error: |-', ...indented(UNEQUAL), "name: 'AssertionError'");
const specUnequal = (name: string) => spec(name, `AssertionError [ERR_ASSERTION]: ${UNEQUAL[0]}`, ...UNEQUAL.slice(1));
const ADDS = 'Test "adds #1" failed: AssertionError: Expected values to be strictly equal: false !== true';

describe("a failure under Node's test runner", () => {
  it.each([
    ['TAP', [...tapUnequal('adds \\#1'), ...tapUnequal('second')]],
    ['TAP, in a suite', [...indented(tapUnequal('adds \\#1')), ...tap('cart', "error: '1 subtest failed'")]],
    ['TAP, after a test that may fail', [...tapUnequal('later # todo'), ...tapUnequal('adds \\#1')]],
    ['spec', [...specUnequal('adds #1'), ...specUnequal('second')]],
    ['spec, after output of the test', ['Error: no cache', ...specUnequal('adds #1')]],
    [
      'spec, with the errors at the end',
      ['▶ cart', '  ✖ adds #1 (1ms)', '✖ cart (2ms)', '', '✖ failing tests:', '', ...specUnequal('adds #1')],
    ],
  ])('names the first failed test in %s', (_, lines) => {
    const { message, category, evidence } = read(...lines);
    expect([message, category]).toEqual([ADDS, 'test']);
    expect(evidence.flatMap((passage) => passage.lines).some((line) => isQuoted(line, message))).toBe(true);
  });

  it('has another fingerprint for another test', () => {
    expect(fingerprintOf(read(...tapUnequal('subtracts')).message!)).not.toBe(fingerprintOf(ADDS));
  });

  it.each([
    ['Error', 'connect ECONNREFUSED 127.0.0.1:5432', 'network'],
    ['TypeError', 'x is not a function', 'test'],
  ])('takes its category from the %s, and not from the name', (type, error, category) => {
    const expected = { message: `Test "retries when timed out" failed: ${error}`, category };
    expect(read(...tap('retries when timed out', `error: '${error}'`))).toMatchObject(expected);
    expect(read(...spec('retries when timed out', `${type}: ${error}`))).toMatchObject(expected);
  });

  it('quotes the error of a file that did not load', () => {
    const error = "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'nope'";
    expect(read(`# ${error}`, ...tap('/app/a.test.mjs', "error: 'test failed'")).message).toBe(error);
    expect(read(error, ...spec('/app/a.test.mjs', "'test failed'")).message).toBe(error);
  });

  it('yields to a cause that came after the runner', () => {
    const error = "src/cart.c:12:5: error: unknown type name 'money'";
    expect(read(...tapUnequal('adds'), '# duration_ms 70', error).message).toBe(error);
  });
});
