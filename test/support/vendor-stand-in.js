// Stands in for `claude` or `codex`. It refuses arguments that their documentation does not have, calls Runlens as
// configured, and prints their events. Its first answer does not fit, and its usage is a running total.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

const [vendor, ...args] = process.argv.slice(2);
const prompt = readFileSync(0, 'utf8');
const SESSION = '7f0c2b1e-52aa-4c11-9d3e-0a6b8c4d2e10';
const typed = (type, names) => Object.fromEntries(names.split(' ').map((name) => [name, { type }]));
assert(!args.some((arg) => arg.includes(process.env.RUNLENS_TOKEN) || arg.includes('Count the steps')));
assert.match(prompt, /Count the steps/);

async function answer(resumed, schema, url, authorization) {
  assert.equal(resumed, prompt.includes('was refused') ? SESSION : undefined);
  const response = await fetch(url, {
    method: 'POST',
    headers: { authorization, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  });
  assert.match(await response.text(), /curated_request_context/);
  return { attempt: JSON.parse(schema).properties.attempt.enum[0], result: { steps: resumed ? 3 : 'three' } };
}

async function claude() {
  const options = {
    ...typed('boolean', 'print verbose strict-mcp-config disable-slash-commands'),
    ...typed('string', 'output-format permission-mode tools allowedTools mcp-config setting-sources json-schema'),
    ...typed('string', 'model resume max-turns'),
  };
  const { values } = parseArgs({ args, options });
  assert(values.print && values.verbose && values['output-format'] === 'stream-json');
  assert(values['strict-mcp-config'] && values['setting-sources'] === '' && process.env.CLAUDE_CODE_DISABLE_CLAUDE_MDS);
  assert.deepEqual([values.model, values['max-turns']], ['large', '9']);
  const config = readFileSync(values['mcp-config'], 'utf8').replaceAll(/\$\{(\w+)\}/g, (_, name) => process.env[name]);
  const { url, headers } = JSON.parse(config).mcpServers.runlens;
  const value = await answer(values.resume, values['json-schema'], url, headers.Authorization);
  const modelUsage = { large: { inputTokens: values.resume ? 250 : 100, outputTokens: values.resume ? 30 : 10 } };
  return [
    { type: 'system', subtype: 'init', session_id: SESSION, mcp_servers: [{ name: 'runlens', status: 'connected' }] },
    { type: 'system', subtype: 'api_retry', attempt: 1, error: 'server_error' },
    { type: 'result', subtype: 'success', is_error: false, result: '', structured_output: value, modelUsage },
  ];
}

async function codex() {
  const options = {
    ...typed('boolean', 'json skip-git-repo-check ignore-user-config ignore-rules'),
    ...typed('string', 'sandbox model output-schema'),
    config: { type: 'string', multiple: true },
  };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const resumed = positionals[2];
  assert.deepEqual(
    [args[0], ...args.slice(1 - positionals.length)],
    ['exec', ...(resumed ? ['resume', resumed] : []), '-'],
  );
  const config = Object.fromEntries(
    values.config.map((pair) => pair.split('=')).map(([key, text]) => [key, JSON.parse(text)]),
  );
  assert(values.json && values['ignore-user-config'] && config.project_doc_max_bytes === 0);
  assert.deepEqual([values.model, config.model_reasoning_effort], ['large', 'high']);
  const token = process.env[config['mcp_servers.runlens.bearer_token_env_var']];
  const schema = readFileSync(values['output-schema'], 'utf8');
  const value = await answer(resumed, schema, config['mcp_servers.runlens.url'], `Bearer ${token}`);
  return [
    { type: 'thread.started', thread_id: SESSION },
    { type: 'error', message: 'Reconnecting... 1/5' },
    { type: 'item.completed', item: { id: 'item_0', type: 'agent_message', text: JSON.stringify(value) } },
    { type: 'turn.completed', usage: { input_tokens: resumed ? 250 : 100, output_tokens: resumed ? 30 : 10 } },
  ];
}

for (const event of await (vendor === 'codex' ? codex() : claude())) console.log(JSON.stringify(event));
