// Jest loads no ES module unless it is set up to, so the libraries that other projects' tests import are also CommonJS.
import { buildSync } from 'esbuild';

buildSync({
  entryPoints: { client: 'dist/libs/client/src/client.js', testing: 'dist/libs/testing/src/testing.js' },
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  external: ['luxon', 'yaml'],
  define: { 'import.meta.url': '__filename' },
  logLevel: 'warning',
});

// Finding and linking hundreds of modules would be a third of a short command's time. What loads lazily still does.
buildSync({
  entryPoints: ['dist/apps/cli/src/main.js'],
  outdir: 'dist/command',
  bundle: true,
  splitting: true,
  // `verify` names a view by its class.
  keepNames: true,
  packages: 'external',
  platform: 'node',
  target: 'node20',
  format: 'esm',
  logLevel: 'warning',
});
