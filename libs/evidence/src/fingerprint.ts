import { hash } from 'node:crypto';

const MAX_LENGTH = 1000;

/** Status and error codes tell causes apart, however much they look like ids or counters. */
const CODES: RegExp[] = [
  /(?<=(?:status|code|errno|\berror|\bhttp|sqlstate|\bmsg|\bresponse)["']?[:=([ -]{1,3}["']?)\d[\dA-Z]{0,4}(?<!\d[smh]|\dms|[kmg]b)\b(?![-:/.]\d| (?:ms|sec|min|bytes))/gi,
  /\b(?:(?:ORA|PLS|TNS|CWE|CVE-\d{4}|RUSTSEC-\d{4})-\d+|[A-Z]{2,3}\d{4,5})\b|(?<=curl: \()\d+|(?<= \()[45]\d\d(?=\))/g,
  /\b0x(?:800[0-9a-f]|c000)[0-9a-f]{4}\b/gi,
];

/** What changes between two occurrences of one failure. A short number that stands by itself is a value, and stays. */
const VARIABLE: RegExp[] = [
  // Ids and times.
  /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi,
  /(?<=(?:\b[Ii]|[a-z]I|_[Ii])[Dd]["']?[:=] ?["']?)(?=[\w+/=-]*\d|[\w+/=-]{16})[\w+/=-]+/g,
  /\b[EWF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+|\b\d{8}T\d{6}Z?/g,
  /\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?/g,
  /\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d{1,4}\b/g,
  /\[(?=[0-9a-f]*:[0-9a-f]*:)[0-9a-f:]{3,45}\](?::\d+)?/gi,
  /\b\d\d?:\d\d:\d\d(?:[.,]\d+)?/g,
  // Temporary paths, and where a checkout lies.
  /(?:(?:\/private)?(?:\/var\/folders|\/var\/tmp|\/tmp)|(?<![^\s:'"(])[^\s:'"(]{0,200}(?:\/_temp|\\Temp))[/\\][^\s:'")]*/g,
  /(?<![\w/.:-]|(?:GET|POST|PUT|PATCH|DELETE) )(?:\/[^\s/:'"()]{1,100}){1,30}(?=(?:\/[^\s/:'"()]+){2})/g,
  /\b[A-Z]:(?:\\[^\s\\:'"()]{1,100}){1,30}(?=(?:\\[^\s\\:'"()]+){2})/g,
  // Hosts.
  /(?:\b\d{1,3}(?:\.\d{1,3}){3}|(?<![\w:])::1\b|\blocalhost\b)(?::\d+)?/g,
  /(?<=:\/\/)[^\s/'"]+/g,
  /(?<![\w/.-]|(?:module|package|named|import) ['"]?)(?:[a-z0-9-]{1,63}\.){1,8}(?:com|net|org|io|dev|cloud|internal|local|svc|lan|corp)(?![\w-]|\.\w)(?::\d+)?/g,
  /(?<=\b(?:[Hh]ost(?:name)?|[Nn]ode|[Pp]od|[Rr]unner|[Ww]orker|[Aa]gent|[Ss]erver|(?<!depends? )on|(?<=onnect\w{0,3} )to|to(?= ["']?[a-z]+[.-]))[:=]? ?["']?)[a-z][a-z./-]{0,60}\d[\w.-]*(?::\d+)?/g,
  /(?<=\b(?:[Hh]ost(?:name)?[:=] ?|ENOTFOUND |EAI_AGAIN |tcp: lookup )["']?)[\w.-]+/g,
  /(?<=\b[Pp]ods?[ /]["']?)[a-z0-9]+-[a-z0-9#-]+/g,
  /(?<=-)(?:[a-z0-9]{8,10}-|(?=[a-z]{0,4}\d))[bcdfghjklmnpqrstvwxz2456789]{5}\b/g,
  // Addresses, hashes and random words.
  /\b0x[0-9a-f]+\b/gi,
  /(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{6,}(?![a-z0-9])/gi,
  /(?<![a-z0-9])(?!test)(?=(?:[a-z]*\d+[a-z]){2})[a-z0-9]{5,}/gi,
  /(?<=\b(?!test)[a-z]{2,5}_)(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])[A-Za-z\d]{12,}\b/g,
  /(?<=\b(?:[Ii][Dd]|[Rr]equest|[Tt]race)[:= ] ?)(?=\S*\d)[\w-]+/g,
  // Amounts, positions and counters.
  /\b(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµm]?s|m|h|sec(?:ond)?s?|min(?:ute)?s?|[kmg]i?b?|bytes)\b/gi,
  /\b\d+(?:\.\d+)?%|\b\d+(?=\/\d| (?:attempts|retries|tries|times)\b)/g,
  /(?<=[-#:=(,/]|\b(?:line|column|col|pid|attempt|job|run|build|process|port|order|user|goroutine|transaction) )\d+\b|(?<![a-z\d])\d{4,}\b/gi,
];

/** The same for messages that differ only in ids, times, hosts and temporary paths. `exact` counts as it is. */
export function fingerprintOf(message: string, exact = ''): string {
  const head = message.slice(0, MAX_LENGTH);
  const codes = CODES.flatMap((pattern) => head.match(pattern) ?? []);
  const shape = VARIABLE.reduce((text, pattern) => text.replace(pattern, '#'), head.replace(/\s+/g, ' ').trim());
  return hash('sha256', [shape.replace(/#(?:\W?#)+/g, '#'), ...codes, exact].join('\n')).slice(0, 12);
}
