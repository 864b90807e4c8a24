import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { assignmentOf } from '../tasks/assignment.js';
import type { Adapter, Usage } from './adapter.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { answerIn } from './vendor.js';

const ANSWER = { attempt: '1/t/1', result: { ok: true } };
const closed = (properties: object) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const assignment = (more: object = {}) =>
  assignmentOf({
    attempt: ANSWER.attempt,
    role: 'planner',
    instructions: 'Plan it.',
    context: [],
    skills: [],
    resultSchema: closed({ ok: { type: 'boolean' } }),
    tools: { command: '/bin/node', args: ['C:\\run lens', 'mcp'] },
    ...more,
  });
const launch = (adapter: Adapter, more: object = {}, provider: any = {}) =>
  adapter.start(assignment(more), provider, '/s');
const line = (...all: Parameters<typeof launch>) => launch(...all).args.join(' ');
const hear = (adapter: Adapter, lines: any[], spent?: Usage) => lines.flatMap(adapter.reader(spent));
const message = (text: string) => ({ type: 'message', text });

describe('a launch', () => {
  it.each([
    ['planner', 'dontAsk --tools Read,Glob,Grep,Bash --allowedTools mcp__runlens --', 'read-only'],
    ['reviewer', 'dontAsk --tools Read,Glob,Grep,Bash --allowedTools mcp__runlens --', 'read-only'],
    [
      'implementer',
      'acceptEdits --tools Read,Glob,Grep,Bash,Edit,Write --allowedTools mcp__runlens --',
      'workspace-write',
    ],
  ])('gives the %s only the rights of its role', (role, mode, sandbox) => {
    expect(line(claudeCode, { role })).toContain(`--permission-mode ${mode}`);
    expect(line(codex, { role })).toContain(`--sandbox ${sandbox}`);
  });

  it('hands the token on to a tool server that the agent starts', () => {
    expect(JSON.parse(launch(claudeCode).files!['mcp.json']!).mcpServers).toEqual({
      runlens: { type: 'stdio', ...assignment().tools, env: { RUNLENS_TOKEN: '${RUNLENS_TOKEN}' } },
    });
    expect(launch(codex).args).toEqual(
      expect.arrayContaining([
        String.raw`mcp_servers.runlens.args=["C:\\run lens","mcp"]`,
        'mcp_servers.runlens.env_vars=["RUNLENS_TOKEN"]',
      ]),
    );
  });

  it("lets an admin's flags add to, replace and remove the defaults, for all roles or for one", () => {
    const provider: any = {
      flags: { '--ignore-user-config': false, '--add-dir': ['/a', '/b'], '--sandbox': 'all', project_doc_max_bytes: 9 },
      roleFlags: { planner: { '--sandbox': 'own' }, reviewer: { '--oss': true } },
    };
    const args = codex.resume('abc', assignment(), provider, '/s').args.join(' ');
    expect(args).toMatch(/^exec .*--sandbox own .*project_doc_max_bytes=9 .*--add-dir \/a --add-dir \/b resume abc -$/);
    expect(args).not.toMatch(/ignore-user-config|--oss|read-only|sandbox all|bytes=0|--model/);
  });

  it.each<[string, object, boolean, boolean]>([
    ['closed objects', closed({ list: { type: 'array', items: closed({ format: { type: 'string' } }) } }), true, true],
    ['a reference', { ...closed({ a: { $ref: '#/$defs/a' } }), $defs: { a: { type: 'string' } } }, true, true],
    ['an open object', closed({ inner: { type: 'object' } }), true, false],
    ['an optional property', { ...closed({ a: { type: 'string' } }), required: [] }, true, false],
    ['a value of any type', closed({ a: {} }), true, false],
    ['a list of anything', { type: 'array' }, true, false],
    ['a keyword of 2020-12', { type: 'array', prefixItems: [{ type: 'string' }] }, false, false],
    ['a reference to its root', closed({ a: { $ref: '#' } }), false, false],
    ['much text', { type: 'string', description: 'x'.repeat(200_000) }, false, false],
  ])('passes a schema with %s only where it is taken', (_name, resultSchema, ...taken) => {
    expect([
      launch(claudeCode, { resultSchema }).args.includes('--json-schema'),
      launch(codex, { resultSchema }).args.includes('--output-schema'),
    ]).toEqual(taken);
  });
});

describe('a final text', () => {
  it('gives its last answer, whatever the answer holds and whatever prose precedes it', () => {
    const property = fc.property(fc.string(), fc.jsonValue({ maxDepth: 3 }), fc.string(), (prose, result, attempt) => {
      const json = JSON.stringify({ attempt, result }, null, 1);
      for (const text of [
        json,
        `${prose}${json}`,
        `{"result":0} ${prose}\r\n\`\`\`json\r\n${json}\r\n\`\`\`\nSee {a} and {}.`,
      ])
        expect(answerIn(text)).toEqual([{ type: 'answer', value: JSON.parse(json) }]);
    });
    fc.assert(property, { seed: 10 });
  });

  it('gives an object of another shape to be refused, and nothing for prose', () => {
    expect(answerIn('Here: {"ok":1}')).toEqual([{ type: 'answer', value: { ok: 1 } }]);
    expect(['', 'Done.', '{"result": ', '}'.repeat(200_000), '{x}'.repeat(2000)].flatMap(answerIn)).toEqual([]);
  });
});

describe("Claude Code's output", () => {
  const result = (more: object) => ({ type: 'result', subtype: 'success', is_error: false, ...more });

  it('is read past a retry, with the usage of the result alone', () => {
    const usage = { input_tokens: 5, output_tokens: 7 };
    const own = { inputTokens: 5, cacheReadInputTokens: 100, cacheCreationInputTokens: 20, outputTokens: 7 };
    const says = (block: object) => ({ type: 'assistant', message: { id: 'm', content: [block], usage } });
    expect(
      hear(claudeCode, [
        { type: 'system', subtype: 'init', session_id: 's', mcp_servers: [{ name: 'runlens', status: 'failed' }] },
        { type: 'system', subtype: 'api_retry', attempt: 1, error: 'rate_limit' },
        says({ type: 'thinking', thinking: 'Hm.' }),
        says({ type: 'text', text: 'Looking.' }),
        says({ type: 'tool_use', name: 'Read', input: { file_path: 'a' } }),
        { type: 'user', message: { content: [{ type: 'tool_result', is_error: true, content: 'No such file' }] } },
        result({
          result: '',
          structured_output: ANSWER,
          usage,
          modelUsage: { large: own, small: { inputTokens: 1, outputTokens: 1 } },
          total_cost_usd: 0.5,
          permission_denials: [{ tool_name: 'Bash' }],
        }),
      ]),
    ).toEqual([
      { type: 'session', id: 's' },
      message('The MCP server runlens is not connected: failed'),
      message('It tries a request again: rate_limit'),
      message('Looking.'),
      { type: 'tool', name: 'Read', detail: '{"file_path":"a"}' },
      message('It was denied Bash.'),
      { type: 'usage', inputTokens: 126, outputTokens: 8, costUsd: 0.5 },
      { type: 'answer', value: ANSWER },
    ]);
  });

  it('counts a running total once, and leaves out one that has fallen', () => {
    const results = [0, 0.3, 0.7].map((total) => result({ total_cost_usd: total }));
    expect(hear(claudeCode, results, { costUsd: 0.1 }).map(({ costUsd }: any) => costUsd)).toEqual([
      undefined,
      0.2,
      0.4,
    ]);
  });

  it.each([
    [{ is_error: true, result: 'Not logged in' }, 'Not logged in'],
    [{ subtype: 'error_during_execution', errors: ['No conversation found'] }, 'No conversation found'],
    [{ subtype: 'error_max_turns' }, 'Claude Code ended with error_max_turns.'],
  ])('fails with the cause of %j', (fields, cause) => {
    expect(hear(claudeCode, [result(fields)]).at(-1)).toEqual({ type: 'error', message: cause });
  });
});

describe("Codex's output", () => {
  const done = (item: object) => ({ type: 'item.completed', item });
  const answer = done({ id: 'item_4', type: 'agent_message', text: JSON.stringify(ANSWER) });

  it('is read past errors that it gets over, with each tool once', () => {
    const command = { id: 'item_1', type: 'command_execution', command: 'ls' };
    expect(
      hear(codex, [
        { type: 'thread.started', thread_id: 't' },
        { type: 'turn.started' },
        { type: 'error', message: 'Reconnecting... 1/5' },
        done({ id: 'item_0', type: 'error', message: 'A key is deprecated.' }),
        { type: 'item.started', item: command },
        done({ ...command, exit_code: 2, status: 'failed' }),
        done({ id: 'item_2', type: 'file_change', changes: [{ path: 'a.ts', kind: 'add' }] }),
        done({
          id: 'item_3',
          type: 'mcp_tool_call',
          server: 'runlens',
          tool: 'x',
          arguments: {},
          error: { message: 'No.' },
        }),
        answer,
        { type: 'turn.completed', usage: { input_tokens: 90, cached_input_tokens: 60, output_tokens: 4 } },
      ]),
    ).toEqual([
      { type: 'session', id: 't' },
      message('Reconnecting... 1/5'),
      message('A key is deprecated.'),
      { type: 'tool', name: 'shell', detail: 'ls' },
      { type: 'tool', name: 'edit', detail: 'a.ts' },
      { type: 'tool', name: 'mcp__runlens__x', detail: '{}' },
      message('No.'),
      message(JSON.stringify(ANSWER)),
      { type: 'usage', inputTokens: 90, outputTokens: 4 },
      { type: 'answer', value: ANSWER },
    ]);
  });

  it('has no answer from a turn that failed', () => {
    expect(hear(codex, [answer, { type: 'turn.failed', error: { message: 'Out of quota' } }]).slice(1)).toEqual([
      { type: 'error', message: 'Out of quota' },
    ]);
  });
});
