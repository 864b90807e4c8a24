// Asks what failed, and why, with the official MCP client.
//   node examples/ask.mjs              over stdio
//   node examples/ask.mjs URL TOKEN    over HTTP
import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [url, token] = process.argv.slice(2);
const runlens = fileURLToPath(new URL('../bin/runlens.js', import.meta.url));
const client = new Client({ name: 'ask', version: '1' });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      })
    : new StdioClientTransport({ command: process.execPath, args: [runlens, 'mcp'], env: process.env }),
);

async function call(name, args) {
  const { content } = await client.callTool({ name, arguments: args });
  const { response, error } = JSON.parse(content[0].text).body;
  if (error) throw new Error(`${error.message} ${error.hint}`);
  return response;
}

const { items } = await call('list_process_runs', { body: { status: 'Failed' } });
for (const { uuid } of items) {
  const { element, message } = (await call('get_process_run', { run_uuid: uuid })).failureReason;
  console.log(`${element}\n  ${message}`);
}
await client.close();
