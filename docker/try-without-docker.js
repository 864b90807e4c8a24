// Tries the Dockerfile where no Docker engine runs: it carries out the steps, and then uses what they made.
//   sudo node docker/try-without-docker.js [--compile]
// It needs Debian with tini, and root in order to become the image's user. SQLite's binary is taken from the checkout
// unless --compile is given, which adds a minute or two. It shows nothing of the base images or of Docker itself.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { build } from './build-without-docker.js';

/** It fails unless the orphan that it leaves is adopted by tini, and is gone once it has ended. */
const ORPHAN = `orphan=$(sh -c 'sleep 1 >/dev/null & echo $!')
  grep -x tini /proc/$(awk '/^PPid/ { print $2 }' /proc/$orphan/status)/comm && sleep 2 && test ! -e /proc/$orphan`;
const DEFINITIONS = [
  { kind: 'Resource', slug: 'services' },
  { kind: 'Entity', resource: 'services', slug: 'ledger' },
  { kind: 'Action', slug: 'orphan', type: 'command', command: ['sh', '-c', ORPHAN] },
  {
    kind: 'Process',
    slug: 'reap',
    resources: ['services'],
    elements: [{ id: 'leave', type: 'task', action: 'orphan' }],
  },
];

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return String(port);
}

function printSize({ root, packages }) {
  const bytes = parseInt(execFileSync('du', ['-sb', root], { encoding: 'utf8' }));
  const installed = execFileSync('dpkg-query', ['-Wf', '${Package} ${Installed-Size} KiB ', ...packages]).toString();
  console.log(`\nThe image adds ${(bytes / 1e6).toFixed(1)} MB of files to its base, and ${installed.trim()}.`);
}

async function use(image) {
  const { USER, VOLUME, HEALTHCHECK, ENTRYPOINT, CMD } = image.config;
  const [uid, gid] = USER.split(':').map(Number);
  // Outside a container the port is this machine's, and tini is not process 1.
  const outside = { RUNLENS_HOST: '127.0.0.1', RUNLENS_PORT: await freePort(), TINI_SUBREAPER: '1' };
  const inside = { cwd: image.pathOf('.'), env: { ...image.env, ...outside }, uid, gid, encoding: 'utf8' };
  const exec = (args, input) => execFileSync('runlens', args, { ...inside, input }).trim();
  const [probe, ...probeArgs] = JSON.parse(HEALTHCHECK.split('CMD ')[1]);
  const health = () => spawnSync(probe, probeArgs, inside).status;
  assert.equal(health(), 1);

  const [program, ...args] = [...JSON.parse(ENTRYPOINT), ...JSON.parse(CMD)];
  const container = spawn(program, args, { ...inside, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(container, 'exit');
  try {
    const [line] = await Promise.race([once(createInterface(container.stdout), 'line'), ended]);
    const url = /^listening on (\S+)/.exec(line)?.[1] ?? assert.fail('It did not start.');
    assert.equal(health(), 0);
    assert.notEqual(statSync(join(image.pathOf(VOLUME), 'events.db')).uid, 0);
    assert.match(await (await fetch(url)).text(), /<script/);
    console.log(`ok  it is healthy as user ${uid}, and serves the page`);

    const remote = ['--url', url, '--token', exec(['token', 'create', '--user', 'admin'])];
    exec([...remote, 'exec', '--process', 'greet', '--', 'echo', 'hello']);
    assert.match(exec([...remote, 'runs']), /Completed +greet/);
    console.log('ok  a run is reported over HTTP, and listed');

    exec(['apply', '-f', '-'], JSON.stringify(DEFINITIONS));
    assert.equal(JSON.parse(exec(['run', 'reap', 'ledger', '--follow', '--json'])).status, 'Completed');
    console.log("ok  a command action's orphan is reaped");
  } finally {
    container.kill('SIGTERM');
    await ended;
  }
  assert.deepEqual(await ended, [0, null]);
  console.log('ok  SIGTERM ends it with exit code 0');
}

const { values } = parseArgs({ options: { compile: { type: 'boolean' } } });
assert.equal(process.getuid(), 0, "This needs root, in order to become the image's user.");
const folder = mkdtempSync(join(tmpdir(), 'runlens-image-'));
try {
  chmodSync(folder, 0o755);
  const image = build(folder, values);
  printSize(image);
  await use(image);
} finally {
  rmSync(folder, { recursive: true });
}
