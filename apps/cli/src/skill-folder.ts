import { isUtf8 } from 'node:buffer';
import { spawnSync } from 'node:child_process';
import { lstatSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  MAIN_FILE,
  MAX_BUNDLE_BYTES,
  MAX_FILES,
  MAX_FILE_BYTES,
  isMainFile,
  outsideBundle,
  tooLargeBundle,
  unfitFile,
  unfitnessOf,
} from '#agents/skills/bundle-files';
import type { OmittedFile, SentFile } from '#agents/skills/bundle';
import { withoutCredentials } from '#agents/skills/provenance';

const GIT_TIMEOUT_MS = 10_000;
/** Hidden files are where credentials and git's own data lie, and tools write the others. */
const NOT_OF_THE_SKILL = /^(?:\..*|node_modules|__pycache__|Thumbs\.db|desktop\.ini)$/i;

export function skillFolderAt(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no folder ${path}.`);
  if (!stats.isDirectory() && isMainFile(basename(path))) return dirname(path);
  if (stats.isDirectory() && readdirSync(path).some(isMainFile)) return path;
  throw new Error(`${path} is no skill. Name a folder that has a ${MAIN_FILE} at its top.`);
}

/** It follows no link, so that nothing outside the folder is read. */
export function readSkill(
  folder: string,
  textOnly: boolean,
): { files: SentFile[]; omitted: OmittedFile[]; skipped: string[] } {
  const [files, omitted, skipped]: [SentFile[], OmittedFile[], string[]] = [[], [], []];
  let bytesLeft = MAX_BUNDLE_BYTES;
  const paths = readdirSync(folder).toSorted();
  for (const path of paths) {
    if (NOT_OF_THE_SKILL.test(basename(path))) {
      skipped.push(path);
      continue;
    }
    const stats = lstatSync(join(folder, path));
    if (stats.isDirectory()) {
      for (const name of readdirSync(join(folder, path)).toSorted()) paths.push(`${path}/${name}`);
      continue;
    }
    if (!stats.isFile())
      throw outsideBundle(path, 'it is a link or a special file', 'Put a copy in its place, or remove it.');
    const bytes = stats.size > MAX_FILE_BYTES ? undefined : readFileSync(join(folder, path));
    const text = bytes?.toString() ?? '';
    const reason = !bytes ? 'tooLarge' : isUtf8(bytes) ? unfitnessOf(text) : 'binary';
    if (reason && isMainFile(path)) throw unfitFile(path, reason, 'Save it as UTF-8 text of at most 1 MiB.');
    if (reason && !textOnly) throw unfitFile(path, reason, 'Remove it, or install without it: add --text-only.');
    if (reason) omitted.push({ path, reason });
    else files.push({ path, text });
    if (!reason) bytesLeft -= stats.size;
    if (bytesLeft < 0 || files.length + omitted.length > MAX_FILES) throw tooLargeBundle();
  }
  return { files, omitted, skipped };
}

/** The remote only if the checkout tracks the skill, and the commit only if the files are as it has them. */
export function checkoutOf(folder: string, files: SentFile[]): { origin?: string; ref?: string } {
  const git = (...args: string[]): string | undefined => {
    const options = { cwd: folder, encoding: 'utf8', timeout: GIT_TIMEOUT_MS } as const;
    const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', ...args], options);
    return status === 0 ? stdout.trimEnd() : undefined;
  };
  const tracked = new Set(git('ls-files', '-z')?.split('\0'));
  if (![...tracked].some(isMainFile)) return {};
  const remote = git('config', '--get', 'remote.origin.url');
  const isClean =
    files.every(({ path }) => tracked.has(path)) && git('diff', '--quiet', '--no-ext-diff', 'HEAD', '--', '.') === '';
  return { origin: remote && withoutCredentials(remote), ref: isClean ? git('rev-parse', 'HEAD') : undefined };
}
