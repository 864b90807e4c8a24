import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { proxyTo } from '../support/proxy.js';
import { Cli, newFolder } from '../support/runlens.js';
import { runInstalled } from './foreign.js';

/** Each scenario that applies, with those of its checks that do not. docs/clients.md accounts for the rest. */
const SCENARIOS: [scenario: string, revision: string, inapplicable: string[]][] = [
  ['server-initialize', '2025-06-18', []],
  ['server-initialize', '2025-11-25', []],
  ['ping', '2025-11-25', []],
  ['tools-list', '2025-11-25', []],
  ['tools-list', '2026-07-28', []],
  ['tools-call-error', '2025-11-25', []],
  ['tools-call-error', '2026-07-28', []],
  ['dns-rebinding-protection', '2025-11-25', []],
  ['dns-rebinding-protection', '2026-07-28', []],
  ['http-header-validation', '2026-07-28', []],
  // These call the suite's own tool, test_missing_capability.
  [
    'server-stateless',
    '2026-07-28',
    ['sep-2575-server-rejects-undeclared-capability', 'sep-2575-missing-capability-http-400'],
  ],
  // Runlens declares neither prompts nor resources.
  [
    'caching',
    '2026-07-28',
    [
      'sep-2549-prompts-list-caching-hints',
      'sep-2549-resources-list-caching-hints',
      'sep-2549-resources-templates-list-caching-hints',
    ],
  ],
];

let url: string;

beforeAll(async () => {
  const server = await new Cli().serve();
  // The suite cannot send a token. Host and Origin pass through as it set them.
  url = await proxyTo(server.url, ({ headers }) => (headers.authorization = `Bearer ${server.token}`));
});

describe('the MCP conformance suite', () => {
  it.each(SCENARIOS)('passes %s at %s', async (scenario, revision, inapplicable) => {
    const results = newFolder();
    const flags = ['--scenario', scenario, '--spec-version', revision, '--output-dir', results];
    const { stderr } = await runInstalled('conformance', ['server', '--url', `${url}/api/v2/mcp`, ...flags]);
    const [folder] = readdirSync(results);
    if (!folder) throw new Error(`The scenario did not run: ${stderr}`);
    const checks: { id: string; status: string }[] = JSON.parse(
      readFileSync(join(results, folder, 'checks.json'), 'utf8'),
    );
    expect(checks.filter(({ status }) => ['FAILURE', 'WARNING'].includes(status))).toEqual(
      inapplicable.map((id) => expect.objectContaining({ id })),
    );
    expect(checks.map(({ status }) => status)).toContain('SUCCESS');
  });
});
