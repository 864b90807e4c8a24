import { hash } from 'node:crypto';
import { maskTokens } from '#evidence/secret-patterns';
import { Refusal, quote } from '#operations/refusal';
import {
  MAIN_FILE,
  MAX_BUNDLE_BYTES,
  MAX_FILES,
  pathInBundle,
  tooLargeBundle,
  unfitFile,
  unfitnessOf,
} from './bundle-files.js';
import type { Unfit } from './bundle-files.js';
import { frontMatterOf } from './front-matter.js';
import type { FrontMatter } from './front-matter.js';

export interface SentFile {
  path: string;
  text?: string;
}

export interface OmittedFile {
  path: string;
  reason: Unfit;
}

export interface Bundle {
  front: FrontMatter;
  /** Of the files' paths and contents. */
  digest: string;
  files: { path: string; text: string; hash: string; bytes: number; masked: boolean }[];
  omitted: OmittedFile[];
}

const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);

function fileOf({ path, text: sent = '' }: SentFile): Bundle['files'][number] {
  const own = pathInBundle(path);
  const unfit = unfitnessOf(sent);
  if (unfit) throw unfitFile(own, unfit, 'Leave it out of files, and name it in omitted.');
  // A checkout on Windows must be the same version as one elsewhere.
  const plain = sent.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const text = maskTokens(plain);
  return { path: own, text, hash: hash('sha256', text), bytes: Buffer.byteLength(text), masked: text !== plain };
}

/** Checks what was sent as a skill, and brings it into its one form. */
export function bundleOf(sent: SentFile[], leftOut: OmittedFile[]): Bundle {
  const size = sent.reduce((sum, { text = '' }) => sum + Buffer.byteLength(text), 0);
  const files = sent.map(fileOf).toSorted(byPath);
  if (size > MAX_BUNDLE_BYTES || sent.length + leftOut.length > MAX_FILES) throw tooLargeBundle();
  const omitted = leftOut.map(({ path, reason }) => ({ path: pathInBundle(path), reason })).toSorted(byPath);
  const seen = new Set<string>();
  for (const { path } of [...files, ...omitted]) {
    if (seen.has(path.toLowerCase()))
      throw new Refusal(400, 'SKILL_INVALID', `Two files are called ${quote(path)}.`, 'Rename or remove one.');
    seen.add(path.toLowerCase());
  }
  const main = files.find(({ path }) => path === MAIN_FILE);
  if (!main) throw new Refusal(400, 'SKILL_INVALID', `There is no ${MAIN_FILE}.`, "Add it at the skill's top level.");
  const digest = hash('sha256', JSON.stringify([files.map((file) => [file.path, file.hash]), omitted]));
  return { front: frontMatterOf(main.text), digest, files, omitted };
}
