import { createReadStream, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { SourceFile } from '#sources/source-file';

export const RUN_FILES = /\.(?:json|jsonl|ndjson|otlp|ya?ml|log|txt|trace|zip)(?:\.gz)?$/i;
const MAX_FILE_BYTES = 256 * 1024 * 1024;

const tooLarge = (): Error => new Error(`It is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MB.`);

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

/** A pipe or a gzipped file does not tell its size beforehand. */
async function bounded(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_FILE_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function readBytes(path: string): Promise<{ bytes: Buffer; modifiedAt: number }> {
  const stats = path === '-' ? { size: 0, mtimeMs: Date.now() } : statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error('There is no such file.');
  if (stats.size > MAX_FILE_BYTES) throw tooLarge();
  const stored = await bounded(path === '-' ? process.stdin : createReadStream(path));
  const bytes = /\.gz$/i.test(path) ? await bounded(createGunzip().end(stored)) : stored;
  return { bytes, modifiedAt: stats.mtimeMs };
}

function textFile(path: string, bytes: Uint8Array, modifiedAt: number): SourceFile {
  const text = new TextDecoder().decode(bytes).replaceAll('\r\n', '\n');
  if (text.slice(0, 200).split('\0').length > 4)
    throw new Error('It is not UTF-8 text. Unpack it, or save it as UTF-8.');
  return { path: path === '-' ? 'stdin' : path, text, modifiedAt };
}

/** A UTF-8 file, gzipped if its name says so, or standard input for `-`. */
export async function readText(path: string): Promise<SourceFile> {
  const { bytes, modifiedAt } = await readBytes(path);
  return textFile(path, bytes, modifiedAt);
}

/** The same, or for a zip archive the files in it with a wanted name. */
export async function readFiles(path: string, wanted: RegExp): Promise<SourceFile[]> {
  const { bytes, modifiedAt } = await readBytes(path);
  if (bytes.toString('latin1', 0, 4) !== 'PK\x03\x04') return [textFile(path, bytes, modifiedAt)];
  let size = 0;
  const entries = (await import('fflate')).unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!wanted.test(name) || /(?:^|\/)(?:\.|__MACOSX)|\.(?:zip|gz)$/i.test(name)) return false;
      if ((size += originalSize) > MAX_FILE_BYTES) throw tooLarge();
      return originalSize > 0;
    },
  });
  if (size === 0) throw new Error('The archive holds no run file or log.');
  return Object.entries(entries).map(([name, own]) => textFile(`${path}/${name}`, own, modifiedAt));
}
