// Makes a checkout runnable: installs what is missing, and builds when the sources differ from the last build.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

// The install below runs `prepare`, which is this script.
if (process.env.RUNLENS_INSTALLING) process.exit(0);
process.chdir(join(import.meta.dirname, '..'));

function run(command, args, options) {
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

const tsc = 'node_modules/typescript/bin/tsc';
if (!existsSync(tsc)) {
  console.error('Installing dependencies. SQLite takes a minute or two where it has to be compiled.');
  // An outer `npm install -g` passes its own target down through the environment.
  const env = Object.entries(process.env).filter(([name]) => !/^npm_config_(global|prefix|location)$/i.test(name));
  run('npm', ['ci', '--include=dev', '--loglevel=error'], {
    env: { ...Object.fromEntries(env), RUNLENS_INSTALLING: '1' },
    shell: process.platform === 'win32',
  });
}

const files = ['apps', 'libs']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((file) => join(root, file)))
  .filter((file) => /(?<!\.spec|\.suite)\.(?:tsx?|css|html|svg)$/.test(file))
  .toSorted();

function whenChanged(stamp, sources, build) {
  const hash = createHash('sha256');
  for (const file of sources) hash.update(file).update(readFileSync(file));
  const digest = hash.digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  build();
  writeFileSync(stamp, digest);
}

const ofNode = files.filter((file) => !file.startsWith(join('apps', 'dashboard')));
whenChanged('dist/.sources', [...ofNode, 'tsconfig.json', 'scripts/bundle.js'], () => {
  console.error('Building.');
  rmSync('dist', { recursive: true, force: true });
  run(process.execPath, [tsc]);
  run(process.execPath, ['scripts/bundle.js']);
});
whenChanged('dist/.page', [...files, 'scripts/page.js'], () => run(process.execPath, ['scripts/page.js']));
