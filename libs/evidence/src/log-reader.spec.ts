import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { cleanLine, linesOf } from './clean.js';
import { LineBuffer } from './line-buffer.js';
import { LogReader } from './log-reader.js';
import type { Reading } from './log-reader.js';
import { Redactor } from './redactor.js';

const CAUSE = "src/cart.c:12:5: error: unknown type name 'money'";
const HARMLESS = 'ERROR: optional cache is not available';
const TIDYING = 'error: could not remove the work folder';
const red = (text: string) => `\x1b[31;1m${text}\x1b[0m`;
const wordFor = (i: number) => String(i).replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]!);
const noise = (count: number) => Array.from({ length: count }, (_, i) => `Compiling ${wordFor(i)}`);
const BUILD = [...noise(200), 'fetch  10%\rfetch  60%\rfetch 100%', red(CAUSE), 'make: *** [all] Error 1'];

function read(text: string, cuts: number[] = []): Reading {
  const [bytes, reader, buffer, redactor] = [Buffer.from(text), new LogReader(), new LineBuffer(), new Redactor()];
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).toSorted((a, b) => a - b), bytes.length];
  ends.forEach((end, i) => reader.push(buffer.push(bytes.subarray(ends[i - 1] ?? 0, end))));
  return reader.push(buffer.end()).result({ redact: (own) => redactor.log(own) });
}

const numbered = ({ evidence }: Reading) =>
  evidence.flatMap(({ startLine, lines }) => lines.map((line, i) => [startLine + i, line] as const));
const section = (mark: string, name: string) => `section_${mark}:1779616800:${name}\r\x1b[0K`;
const travis = (command: string, lines: string[], code: number) => [
  `travis_time:start:0a1b\r\x1b[0K$ ${command}`,
  ...lines,
  `travis_time:end:0a1b:start=1,finish=2,duration=1\r\x1b[0K${red(`The command "${command}" exited with ${code}.`)}`,
];

const LOGS = {
  GitHub: [
    '##[group]Run ./restore',
    '##[endgroup]',
    HARMLESS,
    ...noise(100),
    '##[group]Run make',
    '##[endgroup]',
    ...BUILD,
    '##[error]Process completed with exit code 2.',
    'Post job cleanup.',
    TIDYING,
    ...noise(300),
  ].map((line, i) => `${i === 0 ? '\ufeff' : ''}2026-05-24T10:00:00.1234567Z ${line}\r`),
  GitLab: [
    `${section('start', 'restore_cache')}Restoring cache`,
    HARMLESS,
    ...noise(100),
    `${section('end', 'restore_cache')}${section('start', 'step_script')}Executing "step_script"`,
    '\x1b[32;1m$ make\x1b[0;m',
    ...BUILD,
    `${section('end', 'step_script')}${section('start', 'after_script')}Running after_script`,
    '\x1b[32;1m$ ./tidy\x1b[0;m',
    TIDYING,
    ...noise(300),
    `${section('end', 'after_script')}${red('ERROR: Job failed: exit code 2')}`,
  ],
  Travis: [
    ...travis('./restore', [HARMLESS, ...noise(100)], 0),
    ...travis('make', BUILD, 2),
    'travis_fold:start:after_script\r\x1b[0K$ ./tidy',
    TIDYING,
    ...noise(300),
    'Done. Your build exited with 1.',
  ].map((line) => `${line}\r`),
  Buildkite: [
    '~~~ Preparing working directory',
    HARMLESS,
    ...noise(100),
    '~~~ Running commands',
    ...BUILD,
    red('🚨 Error: The command exited with status 2'),
    '^^^ +++',
    '~~~ Running global pre-exit hook',
    TIDYING,
    ...noise(300),
  ].map((line) => `\x1b_bk;t=1779616800000\x07${line}\r`),
  'a plain tool': [...BUILD, ...noise(300)],
};

describe('the reading of a log', () => {
  it.each(Object.entries(LOGS))('finds the cause, as it was on screen, in a log of %s', (_, lines) => {
    const reading = read(`${lines.join('\n')}\n`);
    const at = lines.findIndex((line) => line.includes(CAUSE)) + 1;
    expect(reading).toMatchObject({ message: CAUSE, category: 'compile', totalLines: lines.length });
    expect(numbered(reading)).toEqual(
      expect.arrayContaining([
        [at - 1, 'fetch 100%'],
        [at, CAUSE],
      ]),
    );
    expect(JSON.stringify([reading.evidence, reading.tail])).not.toMatch(
      /\\u001b|\\r|\ufffd|2026-05|section_|travis_|_bk/,
    );
  });

  it.each([
    [
      'Python',
      [
        'Traceback (most recent call last):',
        '  File "app.py", line 3, in <module>',
        '    import yaml',
        "ModuleNotFoundError: No module named 'yaml'",
      ],
      3,
      'dependency',
    ],
    [
      'Java',
      [
        'java.lang.IllegalStateException: no context',
        '\tat a.B.c(B.java:1)',
        'Caused by: java.net.ConnectException: Connection refused',
        '\tat a.D.e(D.java:2)',
      ],
      2,
      'network',
    ],
    [
      'Jest',
      [
        'FAIL src/cart.test.ts',
        '  ● cart › totals',
        '',
        '    expect(received).toBe(expected)',
        '',
        '    Expected: 4',
        '    Received: 3',
        '',
        'Tests:       1 failed, 3 passed, 4 total',
      ],
      1,
      'test',
    ],
    [
      'pytest',
      [
        '_____ test_total _____',
        '>       assert total() == 4',
        'E       assert 3 == 4',
        '',
        'FAILED tests/cart.py::test_total - assert 3 == 4',
      ],
      4,
      'test',
    ],
    ['Terraform', ['╷', '│ Error: Unsupported argument', '│', '│   on main.tf line 3:', '╵'], 1, 'config'],
    [
      'Cargo',
      [
        'error[E0308]: mismatched types',
        ' --> src/main.rs:2:5',
        'error: could not compile `cart` due to 1 previous error',
      ],
      0,
      'compile',
    ],
    [
      'npm',
      [
        'npm error code ERESOLVE',
        'npm error ERESOLVE unable to resolve dependency tree',
        'npm error A complete log of this run can be found in: x.log',
      ],
      1,
      'dependency',
    ],
  ])('quotes the line that a person would from %s', (_, lines, quoted, category) => {
    expect(read([...noise(50), ...lines].join('\n'))).toMatchObject({
      message: lines[quoted]!.replace(/^[ │]+/, ''),
      category,
    });
  });

  it.each([
    ['one address', ['  [cause]: Error: connect ECONNREFUSED 127.0.0.1:81']],
    [
      'several',
      [
        '  [cause]: AggregateError [ECONNREFUSED]: ',
        '      at internalConnectMultiple (node:net:1122:18) {',
        "    code: 'ECONNREFUSED',",
        '    [errors]: [',
        '      Error: connect ECONNREFUSED 127.0.0.1:81',
      ],
    ],
  ])("quotes why Node's fetch failed, for a host with %s", (_, cause) => {
    const lines = ['TypeError: fetch failed', '    at async file:///app/a.js:1:1 {', ...cause, '}'];
    expect(read(lines.join('\n'))).toMatchObject({
      message: 'Error: connect ECONNREFUSED 127.0.0.1:81',
      category: 'network',
    });
  });

  it.each([
    ['Evicted: node pressure', 'evicted'],
    ['api-x   0/1   Evicted   0   5m', 'evicted'],
    ['toomanyrequests: You have reached your pull rate limit.', 'quota'],
    ['x.sh: line 4: REGION: unbound variable', 'config'],
    ["make: *** No rule to make target 'dist'.  Stop.", 'unknown'],
  ])('quotes %j', (message, category) => {
    expect(read([...noise(50), message, ...noise(300)].join('\n'))).toMatchObject({ message, category });
  });

  it.each(['', '\n', 'all good\n', 'Process completed with exit code 1\n'])('names no cause in %j', (text) => {
    expect(read(text)).toMatchObject({ message: null, category: 'unknown', totalLines: linesOf(text).length });
  });

  it('is the same however the bytes are split, within 4,096 bytes, with true line numbers', () => {
    const line = fc.oneof(
      fc.constantFrom(
        ...Object.values(LOGS)
          .flat()
          .filter((own) => !own.includes('Compiling')),
      ),
      fc.nat(999).map((i) => `Error: ${wordFor(i)} 失敗 ${'é😀 '.repeat(i % 90)}`),
      fc.constantFrom(
        '',
        '\r',
        '    at main (a.js:1:1)',
        'a\u2028b\vc',
        `FAIL ${'long '.repeat(1200)}`,
        noise(40).join('\n'),
      ),
    );
    const property = fc.property(
      fc.array(line, { maxLength: 400, size: 'max' }),
      fc.noBias(fc.array(fc.nat(), { maxLength: 60, size: 'max' })),
      (lines, cuts) => {
        const text = lines.join('\n');
        const [reading, screen] = [read(text), linesOf(text).map(cleanLine)];
        expect(read(text, cuts)).toEqual(reading);
        expect(reading.totalLines).toBe(screen.length);
        const shown = numbered(reading);
        expect(shown.reduce((sum, [, own]) => sum + Buffer.byteLength(own) + 1, 0)).toBeLessThanOrEqual(4096);
        expect(shown.filter(([number], i) => number <= (shown[i - 1]?.[0] ?? 0))).toEqual([]);
        for (const [number, own] of shown)
          expect(own).toBe(own.endsWith('…') ? `${screen[number - 1]!.slice(0, own.length - 1)}…` : screen[number - 1]);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 60, endOnFailure: true });
  });

  describe('shows no part of a secret', () => {
    const SECRET = 'Zq8Xw7Vt6Rs5Pn4Mk3Jh2Gf1Dc0Ba9YxWvUt';
    const FORMS = [
      `ghp_${SECRET}`,
      `password=${SECRET}`,
      `postgres://app:${SECRET}@db/x`,
      `Bearer ${SECRET}`,
      `token: "${SECRET}"`,
    ];
    const START = SECRET.slice(0, 4);
    const shown = (text: string) => JSON.stringify(read(text));

    it.each(FORMS)('wherever a long line is cut, in %s', (form) => {
      for (const place of [100, 200, 400, 3000, 4000])
        for (let shift = 0; shift < 60; shift += 6)
          for (const filler of ['x ', 'x,'])
            expect(shown(`Error: ${filler.repeat((place - shift) / 2)}${form},${filler.repeat(3000)}\n`)).not.toContain(
              START,
            );
    });

    it.each(FORMS)('after a long progress bar, in %s', (form) =>
      expect(shown(`${'50%\r'.repeat(3000)}Error: ${form}\n`)).not.toContain(START),
    );

    it('where colours before it take up the line', () => {
      for (const form of [...FORMS, `postgres://app:${START},${SECRET}@db/x`, `PASSWORD '${START} ${SECRET}'`])
        for (let shift = 0; shift < 60; shift += 4)
          for (const place of [3000, 4000])
            expect(
              shown(`Error:${'\x1b[0m'.repeat((place - shift) / 4)},${form},${'x,'.repeat(3000)}\n`),
            ).not.toContain(START);
    });

    it('in a line of ten megabytes', () => {
      const text = `Error: ${FORMS[0]} ${'x '.repeat(5_000_000)}${FORMS[1]}\n`;
      expect(JSON.stringify(read(text, [3e6, 6e6, 9e6]))).not.toContain(START);
    });

    it('in a private key that lies across any two blocks of lines', () => {
      const key = [
        '-----BEGIN PRIVATE KEY-----',
        ...Array(5).fill(`${SECRET}${SECRET}`.slice(0, 64)),
        '-----END PRIVATE KEY-----',
      ];
      for (let before = 0; before < 16; before++)
        expect(shown([...noise(before), 'Error: bad key', ...key].join('\n'))).not.toContain(START);
    });
  });
});
