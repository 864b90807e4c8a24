// DeepSeek Harness's loader, tool runtime and MCP client, with no model. Each line of input is a call, or `{}` for
// the tool list, and gets a line of output. Usage: node deepseek-harness.js PATCH_FILE
import { readFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { Context } from '@deepseek-ai/cordis';
import Include, { entryListSchema } from '@deepseek-ai/cordis-plugin-include';
import Loader from '@deepseek-ai/cordis-plugin-loader';
import SystemPrompt from '@deepseek-ai/dsh-system-prompt';
import ToolRuntime from '@deepseek-ai/dsh-tools';
import { load } from 'js-yaml';

const patchFile = process.argv[2];
const emptyProfile = `${patchFile}.base.yml`;
writeFileSync(emptyProfile, '[]\n');

const root = new Context();
await root.plugin(SystemPrompt);
await root.plugin(ToolRuntime);
await root.plugin(Loader, { baseUrl: import.meta.url });
root.loader.builtins.include = Include;
const patches = load(readFileSync(patchFile, 'utf8'), { schema: entryListSchema });
await root.loader.create({ name: 'cordis:include', config: { path: pathToFileURL(emptyProfile).href, patches } });
await root.loader.await();

for await (const line of createInterface({ input: process.stdin })) {
  const { id, name, arguments: args } = JSON.parse(line);
  const call = { callId: id, name, arguments: args, signal: AbortSignal.timeout(30_000) };
  const result = name ? await root.tools.execute(call) : { tools: root.tools.schemas() };
  console.log(JSON.stringify({ id, result }));
}
await root.fiber.dispose();
