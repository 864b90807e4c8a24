import { readFileSync, readdirSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { Ajv } from 'ajv';
import { parse, parseAllDocuments } from 'yaml';
import { definitionsSchema } from '#catalog/definitions-schema';
import { refusalOf } from '../support/open-instance.js';
import type { Lens } from '../support/open-instance.js';
import { eachWithLens } from './fixtures.js';

let lens: Lens;
eachWithLens((own) => (lens = own));

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const apply = (...texts: string[]) =>
  lens.call('apply_definitions', { body: { files: texts.map((text) => ({ name: 'defs.yaml', text })) } });

const EXAMPLES = readdirSync(new URL('../../examples', import.meta.url))
  .filter((name) => name.endsWith('.yaml'))
  .map((name) => read(`examples/${name}`));

const EVERY_KIND = `{kind: Team, slug: payments}
---
{kind: User, slug: dev1, teams: [payments]}
---
{kind: Resource, slug: services, properties: {language: {type: string}, replicas: {type: number}}}
---
kind: Entity
resource: services
slug: api-gateway
team: payments
owner: dev1
properties: {language: go}
relations: [{type: depends_on, to: services/ledger}]
---
{kind: RoleBinding, slug: payments-operates, role: operator, team: payments, scope: services/api-gateway}
---
kind: Action
slug: roll-out
type: http            # or command (with \`command\`, an argv list), agent, noop
request: {method: POST, url: "https://deployer.example.com/releases", body: {version: "{{ process.version }}"}}
retry: {retries: 2, baseDelay: 2s}
timeout: 5m
idempotent: true
---
kind: Process
slug: deploy
resources: [services]
parameters:
  version: {type: string, required: true}
  region: {type: string, required: true, default: eu}
elements:             # the first element is the start; one with no \`next\` is an end
  - {id: roll-out, type: task, action: roll-out, next: [settle]}
  - {id: settle, type: timer, delay: 30s}
`;

describe('apply', () => {
  it('takes a file with every kind, the examples, and the one in the documentation', async () => {
    expect(await apply(EVERY_KIND)).toMatchObject({ created: 7, hints: [expect.stringContaining('services/ledger')] });
    await apply(/```yaml\n(.*?)```/s.exec(read('docs/processes.md'))![1]!);
    await apply(...EXAMPLES);
    expect(await apply(...EXAMPLES)).toMatchObject({ created: 0, updated: 0 });
  });

  it('finds nothing changed in the same file with a BOM, CRLF or other letter case', async () => {
    await apply(EVERY_KIND);
    const shouted = EVERY_KIND.replace(/\b(?:kind|type|slug|action|role|team|next|resources): \[?[\w-]+/g, (field) =>
      field.replace(/: .*/, (value) => value.toUpperCase()),
    ).replace('POST', 'post');
    for (const text of [`\ufeff${EVERY_KIND}`, EVERY_KIND.replaceAll('\n', '\r\n'), shouted])
      expect(await apply(text)).toMatchObject({ unchanged: 7 });
  });

  it('refuses a changed action that no longer suits a process that uses it', async () => {
    await apply(EVERY_KIND);
    const action =
      "{kind: Action, slug: roll-out, type: http, request: {url: 'https://example.com/{{ process.tag }}'}}";
    expect((await refusalOf(apply(action))).message).toMatch(/^defs.yaml:1: It would break the process deploy\./);
  });
});

describe('the published schema', () => {
  const accepts = new Ajv({ strict: false }).compile(definitionsSchema());

  it('is the one that the definitions give', () => {
    expect(JSON.parse(read('schema/definitions.json'))).toEqual(JSON.parse(JSON.stringify(definitionsSchema())));
  });

  it('accepts the examples, one by one and as a list', () => {
    const documents = [EVERY_KIND, ...EXAMPLES].flatMap((text) => parseAllDocuments(text).map((one) => one.toJS()));
    expect([...documents, documents].filter((value) => !accepts(value))).toEqual([]);
  });

  it.each([
    '{kind: Proces, slug: p}',
    '{kind: Action, slug: a}',
    '{kind: Process, slug: p, elements: [{id: a, type: tsak}]}',
    '{kind: Process, slug: p, elements: [{id: a, type: end, nxet: b}]}',
  ])('refuses %s', (text) => {
    expect(accepts(parse(text))).toBe(false);
  });
});
