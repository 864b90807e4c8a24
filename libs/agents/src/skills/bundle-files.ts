import { Refusal, quote } from '#operations/refusal';

export const MAIN_FILE = 'SKILL.md';
export const MAX_FILE_BYTES = 1024 * 1024;
export const MAX_FILES = 500;
export const MAX_BUNDLE_BYTES = 6 * 1024 * 1024;

/** Why a file cannot be part of a skill. */
export const UNFIT = ['binary', 'tooLarge'] as const;
export type Unfit = (typeof UNFIT)[number];

export const isMainFile = (path: string): boolean => path.toLowerCase() === MAIN_FILE.toLowerCase();

export function unfitFile(path: string, reason: Unfit, hint: string): Refusal {
  return reason === 'binary'
    ? new Refusal(415, 'BINARY_FILE', `${quote(path)} is binary, or is not UTF-8 text.`, hint)
    : new Refusal(413, 'FILE_TOO_LARGE', `${quote(path)} is larger than 1 MiB.`, hint);
}

export function outsideBundle(path: string, why: string, hint: string): Refusal {
  return new Refusal(400, 'PATH_OUTSIDE_BUNDLE', `${quote(path)} is no path within the skill: ${why}.`, hint);
}

export function tooLargeBundle(): Refusal {
  const message = `A skill holds at most ${MAX_FILES} files, and ${MAX_BUNDLE_BYTES / 2 ** 20} MiB in all.`;
  return new Refusal(413, 'BUNDLE_TOO_LARGE', message, "Keep only the skill's own files in its folder.");
}

function faultOf(path: string, parts: string[]): string | undefined {
  if (path.includes('\\')) return 'it has a backslash';
  if (/^(?:\/|[a-z]:)/i.test(path)) return 'it is absolute';
  if (parts.includes('..')) return 'it has ..';
  if (/\p{C}/u.test(path)) return 'it has a control character';
  return parts.length === 0 ? 'it names no file' : undefined;
}

/** The path in its one spelling. */
export function pathInBundle(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  const fault = faultOf(path, parts);
  if (fault) throw outsideBundle(path, fault, "Write it from the skill's folder, as in references/guide.md.");
  const plain = parts.join('/').normalize();
  return isMainFile(plain) ? MAIN_FILE : plain;
}

export function unfitnessOf(text: string): Unfit | undefined {
  if (Buffer.byteLength(text) > MAX_FILE_BYTES) return 'tooLarge';
  return text.includes('\0') || !text.isWellFormed() ? 'binary' : undefined;
}
