const SIGNS = {
  evicted: /\bevict(?:ed|ion)\b|\bpreempted\b/i,
  'out of memory': /out of memory|OOMKilled|\bMemoryError|OutOfMemory|cannot allocate memory/i,
  disk: /no space left|ENOSPC|disk (?:is )?full|disk quota/i,
  quota: /quota[ _]exceeded|exceeded .{0,30}quota|rate.?limit|too many requests/i,
  auth: /\bunauthori[sz]ed\b|authentication (?:failed|required)|(?:invalid|bad)[ _]credentials|403 forbidden|access denied/i,
  network:
    /ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|connection (?:refused|reset|timed out)|could not resolve host|network is unreachable/i,
  timeout: /timed out|deadline exceeded|exceeded the maximum execution time/i,
  dependency:
    /ERESOLVE|could not resolve dependenc|no matching (?:distribution|version)|ModuleNotFoundError|cannot find module '[^.]/i,
  compile:
    /error TS\d+|error\[E\d+\]|\bSyntaxError|compilation (?:failed|error)|\.(?:c|cc|cpp|h|java):\d+(?::\d+)?: (?:fatal )?error/,
  test: /AssertionError|assertion .{0,40}failed|^--- FAIL|^not ok \d|^FAILED \S+::/,
} as const;

export type Category = keyof typeof SIGNS | 'unknown';

/** The kind of failure, where the message itself shows it. */
export function categoryOf(message: string): Category {
  return (Object.keys(SIGNS) as (keyof typeof SIGNS)[]).find((name) => SIGNS[name].test(message)) ?? 'unknown';
}
