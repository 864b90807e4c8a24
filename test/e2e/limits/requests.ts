import { gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { ndjson, send } from '../../support/http.js';
import {
  AT,
  MB,
  answer,
  apply,
  complaint,
  define,
  filler,
  fresh,
  names,
  nest,
  post,
  server,
  times,
  tokenFor,
} from './rig.js';
import type { Case, Complaint } from './rig.js';

const started = (fields: object) => ({ run: fresh(), type: 'RunStarted', at: AT, process: 'reported', ...fields });
const report = (...events: object[]): Promise<Complaint> => post('/run-events', ndjson(events));
const query = (body: object): Promise<Complaint> => post('/process-runs/query', body);
const where = (condition: object): Promise<Complaint> => post('/catalog/query', { where: condition });
const CONDITION = { field: 'slug', op: 'eq', value: 'ledger' };
const within = (levels: number): object => (levels === 0 ? CONDITION : { and: [within(levels - 1)] });

async function otlp(body: Uint8Array, headers: Record<string, string>): Promise<Complaint> {
  const response = await fetch(`${server.url}/v1/traces`, {
    method: 'POST',
    body: new Uint8Array(body),
    headers: { authorization: `Bearer ${server.token}`, ...headers },
  });
  const text = await response.text();
  return response.ok ? undefined : `${response.status} ${text}`;
}

/** A new user sends calls that need confirmation. It gives the last that was not held. */
async function hold(calls: object[]): Promise<Complaint> {
  const user = fresh();
  await define(
    { kind: 'User', slug: user },
    { kind: 'RoleBinding', slug: user, role: 'admin', user },
    { kind: 'Collection', slug: 'careful', tools: ['apply_definitions'], confirm: true },
  );
  const token = await tokenFor({ user, collections: ['careful'] });
  for (const body of calls) {
    const said = await post('/definitions', body, token);
    if (!said?.startsWith('428')) return said ?? 'It was not held.';
  }
  return undefined;
}

export const REQUEST_CASES: Record<string, Case> = {
  'A request': {
    attempt: (bytes) => post('/run-events', JSON.stringify(started({})).padEnd(bytes)),
    past: /^413 .*16 MB/,
  },
  'An OTLP request, unpacked': {
    attempt: (bytes) =>
      otlp(gzipSync('{"resourceSpans":[]}'.padEnd(bytes)), {
        'content-type': 'application/json',
        'content-encoding': 'gzip',
      }),
    past: /^413 .*16 MB/,
  },
  'Objects and lists in a request': {
    // Brackets and an escaped quote within a string do not count.
    attempt: (count) => post('/otlp', `{"note":"\\"[{","other":[${'[],'.repeat(count - 3)}[]],"resourceSpans":null}`),
    past: /^413 .*objects and lists/,
  },
  'Messages in an OTLP protobuf request': {
    attempt(count) {
      const emptyScopes = Buffer.alloc(2 * (count - 2), Buffer.from([0x12, 0]));
      const request = protobuf.Writer.create().uint32(0x0a).bytes(emptyScopes).finish();
      return otlp(request, { 'content-type': 'application/x-protobuf' });
    },
    past: /^413 .*protobuf messages/s,
    heavy: true,
  },
  'Calls of a token in a minute': {
    async attempt(calls) {
      // A batch is charged before it is read, so its members need not be calls.
      const { status, headers, json } = await send(
        await tokenFor(),
        'POST /api/v2/mcp',
        times(calls, () => 0),
      );
      return status === 400 ? undefined : `${status} ${json.error.message} ${headers['retry-after']}`;
    },
    past: /^429 .*calls a minute\. \d+$/,
    slack: 5,
  },
  'A text argument': {
    attempt: (length) => post('/catalog/search', { query: 'a'.repeat(length) }),
    past: /at most 500 char/,
  },
  'A list argument': {
    attempt: (count) => query({ status: times(count, () => 'Failed') }),
    past: /at most 500 values/,
  },
  'Nesting of an argument or a definition': {
    attempt: (levels) =>
      apply({
        kind: 'Action',
        slug: fresh(),
        type: 'noop',
        parameters: { p: { type: 'json', default: nest(levels - 3) } },
      }),
    past: /nested at most 32/,
  },
  'Held calls of a user': {
    attempt: (count) => hold(times(count, (i) => ({ definitions: [{ kind: 'Team', slug: `t${i}` }] }))),
    past: /^429 .*await confirmation/,
  },
  'A held call': {
    attempt: (bytes) => hold([{ files: [{ name: 'a', text: filler(bytes) }] }]),
    past: /^413 .*needs confirmation/,
    slack: 100,
  },
  'A credential': { attempt: (length) => post('/secrets/long', { value: 'x'.repeat(length) }), past: /at most 65536/ },

  'Rows of a page': { attempt: (limit) => query({ limit }), past: /limit must be .* to 500/ },
  '`maxBytes` of an answer': { attempt: (maxBytes) => query({ maxBytes }), past: /maxBytes must be/ },
  'A wait for a run': {
    async attempt(timeoutSeconds) {
      const run = fresh();
      await report(started({ run }), { run, at: AT, type: 'RunFinished', status: 'Completed' });
      return complaint('wait_process_run', { run_uuid: run, timeoutSeconds });
    },
    past: /timeoutSeconds must be/,
  },
  'Runs in a CSV export': {
    async attempt(count) {
      await report(...times(count, (i) => started({ run: `many-${i}`, process: 'many' })));
      return post('/process-runs/export', { process: 'many' });
    },
    past: /^413 .*an export holds at most/,
    heavy: true,
  },
  'Logs in a recording': {
    async attempt(bytes) {
      const run = fresh();
      await report(started({ run }));
      for (let offset = 0; offset < bytes; offset += 4 * MB) {
        const text = `\n${filler(127)}`.repeat((4 * MB) / 128).slice(Math.max(0, 4 * MB - (bytes - offset)), -1) + '\n';
        await report({ run, at: AT, type: 'LogAppended', step: 'talk', offset, text });
      }
      const response = await fetch(`${server.url}/api/v2/process-runs/${run}/export`, {
        headers: { authorization: `Bearer ${server.token}` },
      });
      const text = await response.text();
      return response.ok && text.length > bytes ? undefined : `${response.status} ${text.slice(0, 200)}`;
    },
    past: /^413 .*100 MB/,
    heavy: true,
  },

  'A key, name or label value': {
    attempt: (length) => report(started({ run: filler(length) })),
    past: /1 to 500 char/,
  },
  'Labels of an event': { attempt: (count) => report(started({ labels: names(count) })), past: /at most 64 names/ },
  'Nesting of parameters and facts': {
    attempt: (levels) => report(started({ parameters: nest(levels) })),
    past: /nested at most 32/,
  },
  'Attempts of a run': { attempt: (runAttempt) => report(started({ runAttempt })), past: /runAttempt must be/ },
  'A reported message': {
    async attempt(length) {
      const [run, message] = [fresh(), filler(length)];
      await report({ run, at: AT, type: 'RunFinished', status: 'Failed', message }, started({ run }));
      const stored = JSON.stringify(await answer('get_run_events', { run_uuid: run, maxBytes: MB }));
      return stored.includes(message) ? undefined : stored;
    },
    past: /a b\.[ab .]*…/,
  },

  'Definitions in a list': {
    attempt: (count) =>
      post('/definitions', { definitions: times(count, (i) => ({ kind: 'Team', slug: `t${i}` })), dryRun: true }),
    past: /at most 200000 values/,
    heavy: true,
  },
  'Checks of an entity': {
    // The last comes alone, so that the entity's limit refuses it, and not that of a list.
    async attempt(count) {
      const checks = times(count, (i) => ({ name: `c${i}`, status: 'passed' }));
      await post('/entities/ledger/checks', { checks: checks.slice(0, -1) });
      return post('/entities/ledger/checks', { checks: checks.slice(-1) });
    },
    past: /An entity may have 200 checks/,
  },
  'Conditions of a `where`': {
    attempt: (count) => where({ or: times(count, () => CONDITION) }),
    past: /20 conditions/,
  },
  'Nesting of a `where`': { attempt: (levels) => where(within(levels)), past: /4 levels/ },
  'Values of a condition': {
    attempt: (count) => where({ field: 'slug', op: 'in', value: times(count, (i) => `e${i}`) }),
    past: /1000 values/,
  },
  'Words of a search': {
    attempt: (count) => post('/catalog/search', { query: times(count, (i) => `w${i}`).join(' ') }),
    past: /1 to 12 words/,
  },
  'Depth of a relation graph': {
    attempt: (depth) => post('/entities/ledger/relation-graph', { depth }),
    past: /depth must be/,
  },
};
