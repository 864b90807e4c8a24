// Builds the dashboard into dist/page.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';

const FOLDER = 'dist/page';
rmSync(FOLDER, { recursive: true, force: true });
const { metafile } = buildSync({
  entryPoints: ['apps/dashboard/src/main.tsx', 'apps/dashboard/src/icon.svg'],
  outdir: `${FOLDER}/assets`,
  entryNames: '[name]-[hash]',
  loader: { '.svg': 'copy' },
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  conditions: ['runlens-source'],
  legalComments: 'linked',
  metafile: true,
  logLevel: 'warning',
});
const outputs = Object.keys(metafile.outputs);
for (const path of outputs) writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
// Relative addresses let a proxy serve the page under any path.
const built = (_, name, ending) =>
  relative(
    FOLDER,
    outputs.find((path) => new RegExp(`/${name}-\\w+\\.${ending}$`).test(path)),
  );
writeFileSync(
  `${FOLDER}/index.html`,
  readFileSync('apps/dashboard/index.html', 'utf8').replace(/src\/(\w+)\.(js|css|svg)/g, built),
);
