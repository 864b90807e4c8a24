import { createHash } from 'node:crypto';

/** What changes between two occurrences of one failure. Status and error codes are short numbers, and they stay. */
const VARIABLE: RegExp[] = [
  /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi,
  /\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?/g,
  /\b\d\d?:\d\d:\d\d(?:[.,]\d+)?/g,
  /(?:\/private)?(?:\/var\/folders|\/var\/tmp|\/tmp|\/_temp|\\Temp)[/\\][^\s:'")]*/g,
  /\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/g,
  /\b0x[0-9a-f]+\b/gi,
  /(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])/gi,
  /(?<![a-z0-9])(?=(?:[a-z]*\d+[a-z]){2})[a-z0-9]{5,}/gi,
  /\b\d+(?:\.\d+)? ?(?:[nµm]?s|m|h|sec(?:ond)?s?|min(?:ute)?s?|[kmg]i?b|bytes)\b/gi,
  /(?<=[-_#:=(]|\b(?:line|id|pid|attempt|job|run|request|port) )\d+\b|\b\d{4,}\b/gi,
];

/** The same for messages that differ only in ids, times, addresses and temporary paths. */
export function fingerprintOf(message: string): string {
  const shape = VARIABLE.reduce((text, pattern) => text.replace(pattern, '#'), message).replace(/\s+/g, ' ');
  return createHash('sha256').update(shape.trim()).digest('hex').slice(0, 12);
}
