import { hash } from 'node:crypto';

const MAX_LENGTH = 1000;

/** What changes between two occurrences of one failure. Status and error codes are short numbers, and they stay. */
const VARIABLE: RegExp[] = [
  // Ids and times.
  /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi,
  /\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?/g,
  /\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d{1,4}\b/g,
  /\[[0-9a-f:]{8,45}\](?::\d+)?/gi,
  /\b\d\d?:\d\d:\d\d(?:[.,]\d+)?/g,
  // Temporary paths, and where a checkout lies.
  /(?:(?:\/private)?(?:\/var\/folders|\/var\/tmp|\/tmp)|[^\s:'"(]{0,200}(?:\/_temp|\\Temp))[/\\][^\s:'")]*/g,
  /(?<![\w/.:-])(?:\/[^\s/:'"()]{1,100}){1,30}(?=(?:\/[^\s/:'"()]+){2})/g,
  // Hosts.
  /\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/g,
  /(?<=:\/\/)[^\s/'"]+/g,
  /(?<![\w/.-])(?:[a-z0-9-]{1,63}\.){1,8}(?:com|net|org|io|dev|cloud|internal|local|svc|lan|corp)(?![\w-]|\.\w)(?::\d+)?/g,
  /(?<=\b(?:[Hh]ost(?:name)?|[Nn]ode|[Pp]od|[Rr]unner|[Ww]orker|[Aa]gent|[Ss]erver|on|to)[:=]? ?["']?)[a-z][a-z./-]{0,60}\d[\w.-]*(?::\d+)?/g,
  /(?<=\b(?:[Hh]ost(?:name)?[:=] ?|ENOTFOUND |EAI_AGAIN )["']?)[\w.-]+/g,
  /(?<=-)[a-z0-9]{8,10}-[bcdfghjklmnpqrstvwxz2456789]{5}\b/g,
  // Addresses, hashes and random words.
  /\b0x[0-9a-f]+\b/gi,
  /(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])/gi,
  /(?<![a-z0-9])(?=(?:[a-z]*\d+[a-z]){2})[a-z0-9]{5,}/gi,
  /(?<=\b(?:[Ii][Dd]|[Rr]equest|[Tt]race)[:= ] ?)(?=\S*\d)[\w-]+/g,
  // Amounts, positions and counters.
  /\b(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµm]?s|m|h|sec(?:ond)?s?|min(?:ute)?s?|[kmg]i?b?|bytes)\b/gi,
  /(?<!(?:status|code|errno|error|http)[:=(-] ?)(?<=[-_#:=(,]|\b(?:line|column|col|pid|attempt|job|run|build|process|port|order|user) )\d+\b|(?<!(?:code|errno|error):? )\b\d{4,}\b/gi,
];

/** The same for messages that differ only in ids, times, hosts and temporary paths. */
export function fingerprintOf(message: string): string {
  const shape = VARIABLE.reduce((text, pattern) => text.replace(pattern, '#'), message.slice(0, MAX_LENGTH));
  return hash(
    'sha256',
    shape
      .replace(/#(?:\W?#)+/g, '#')
      .replace(/\s+/g, ' ')
      .trim(),
  ).slice(0, 12);
}
