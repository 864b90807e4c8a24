import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import type { SourceFile } from '#sources/source-file';

const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** The path itself, or for a folder the files below it with a wanted name, leaving out hidden ones. */
export function filesAt(path: string, wanted: RegExp): string[] {
  if (path === '-' || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      if (entry.isDirectory()) return filesAt(join(path, entry.name), wanted);
      return wanted.test(entry.name) ? [join(path, entry.name)] : [];
    });
}

/** A UTF-8 file, gzipped if its name says so, or standard input for `-`. */
export async function readText(path: string): Promise<SourceFile> {
  const stats = path === '-' ? { size: 0, mtimeMs: Date.now() } : statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error('There is no such file.');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`It is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MB.`);
  const stored = path === '-' ? await buffer(process.stdin) : readFileSync(path);
  const bytes = /\.gz$/i.test(path) ? gunzipSync(stored, { maxOutputLength: MAX_FILE_BYTES }) : stored;
  const text = new TextDecoder().decode(bytes).replaceAll('\r\n', '\n');
  if (text.slice(0, 200).split('\0').length > 4)
    throw new Error('It is not UTF-8 text. Unpack it, or save it as UTF-8.');
  return { path: path === '-' ? 'stdin' : path, text, modifiedAt: stats.mtimeMs };
}
