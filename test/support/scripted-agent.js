// An agent that does what its instructions say. They are JSON: a list of moves, or one list for each kind of request.
// All that it is sent and told goes to the file $TRACE.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const { TRACE, RUNLENS_TOKEN: token, STATUS = '{"type":"status"}' } = process.env;
const lines = createInterface(process.stdin)[Symbol.asyncIterator]();
const request = JSON.parse((await lines.next()).value);
const trace = (facts) => appendFileSync(TRACE, `${JSON.stringify(facts)}\n`);
const emit = (event) => console.log(JSON.stringify(event));

async function call(name, args = {}) {
  const { url, command, args: flags } = request.tools;
  const body = JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: name ? 'tools/call' : 'tools/list',
    params: name && { name, arguments: args },
  });
  const { result } = url
    ? await (await fetch(url, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body })).json()
    : JSON.parse(execFileSync(command, flags, { input: `${body}\n` }).toString());
  if (!name) return result.tools.map((tool) => tool.name);
  const answer = JSON.parse(result.content[0].text);
  return answer.contentType ? (answer.body.response ?? { status: answer.status, ...answer.body.error }) : answer;
}

trace({ request, token, pid: process.pid, cwd: process.cwd(), env: process.env });
if (request.type === 'status') emit({ attempt: request.attempt, ...JSON.parse(STATUS) });
else {
  const script = JSON.parse(request.instructions);
  let last;
  for (const move of script[request.type] ?? script.start ?? script) {
    if ('session' in move) emit({ type: 'session', id: move.session || (request.session ?? randomUUID()) });
    if ('emit' in move) emit(move.emit);
    if ('print' in move) console.log(move.print.replaceAll(/\$(\w+)/g, (_, name) => process.env[name]));
    if ('write' in move) writeFileSync(move.write, move.text);
    if ('call' in move) {
      // "$NAME" stands for that field of the answer before.
      const args = JSON.parse(
        JSON.stringify(move.args ?? {}).replaceAll(/"\$(\w+)"/g, (_, name) => JSON.stringify(last[name])),
      );
      trace({ call: move.call, answer: (last = await call(move.call || undefined, args)) });
    }
    if ('sleep' in move) await sleep(move.sleep);
    if ('awaitLine' in move) trace({ line: JSON.parse((await lines.next()).value) });
    if ('result' in move) emit({ type: 'result', attempt: move.attempt ?? request.attempt, result: move.result });
    if ('exit' in move) process.exitCode = move.exit;
  }
}
process.stdin.destroy();
