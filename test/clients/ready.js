// Checks that the clients have a Node that they run on, and installs them when their lockfile has changed.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';

process.chdir(import.meta.dirname);

const version = execFileSync(process.env.CLIENTS_NODE ?? process.execPath, ['-p', 'process.versions.node']);
if (parseInt(version.toString()) < 22) {
  console.error('The client tests need Node 22 or later. Set CLIENTS_NODE to the path of one.');
  process.exit(1);
}

const stamp = 'node_modules/.installed';
if (!existsSync(stamp) || !readFileSync(stamp).equals(readFileSync('package-lock.json'))) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error'], {
    stdio: ['ignore', 2, 2],
    shell: process.platform === 'win32',
  });
  copyFileSync('package-lock.json', stamp);
}
