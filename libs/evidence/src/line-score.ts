/** Scores at or above this are worth quoting as a cause. */
export const TELLING = 3;

const TROUBLE =
  /err|fail|fatal|panic|exception|denied|refused|cannot|can't|could ?n|unable|not found|no such|timed? ?out|killed|abort|fault|assert|invalid|exceeded|evicted|out of memory|no space|not ok|unauthori|forbidden|[✕✖✗×●]/i;

const HARMLESS =
  /\b(?:0|no) (?:errors?|fail\w*)\b(?!.*\b[1-9]\d* (?:errors?|fail))|^\W{0,4}(?:warn(?:ing)?|info|debug|ok|pass(?:ed)?|compiling|downloading|downloaded|installing|collecting|checking|unpacking)\b|^\s*[✓✔√]|\.\.\. ok$|\bPASSED\b|\bwarning:|^npm warn|^##\[(?:group|debug|warning)\]|^\[command\]|^\s*[$+] |^\s+at \S/i;

/** Lines that only say that something failed, or where to look next. */
const WRAPPER =
  /(?:exit(?:ed)?|completed|failed|returned)(?: with)?(?: a)?(?: non-zero)?(?: exit)? (?:code|status):? ?-?\d+|exited with \d+|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:ERR!|error)(?: (?:code|errno|syscall|path|command|A complete log|Failed at|This is|Lifecycle|Test failed|workspace|location|\s)|$)|ELIFECYCLE|^Traceback \(most|re-?run \w+ (?:with|using)|-> \[Help \d\]|^\W*(?:error|fail(?:ed|ure)?|build fail\w*|job failed)\W*$|aborting due to|could not compile|The operation was canceled/i;

const WEIGHTS: [weight: number, pattern: RegExp][] = [
  [8, /\b(?:out of memory|OOMKilled|segmentation fault|no space left on device|evicted)\b/i],
  [
    7,
    /(?:^|[\s.\]])(?:[A-Z]\w{0,60})?(?:Error|Exception)(?: \[\w+\])?: \S|^panic: |\bpanicked at\b|:\d+(?::\d+)?: (?:fatal )?error\b|\berror(?: TS\d+|\[E\d+\]): /,
  ],
  [
    6,
    /^##\[error\]|(?:^|[\s[])(?:ERROR|FATAL|CRITICAL)\b|^\W{0,4}(?:[\w.-]{1,30}: )?(?:error|fatal)\b|^npm (?:ERR!|error) |^E {2,}\S/,
  ],
  [5, /^\W{0,8}(?:FAIL(?:ED|URE)?\b|not ok\b)|^\s*[✕✖✗×●] \S|\bassertion\b.{0,40}\bfailed\b/],
  [
    4,
    /command not found|no such file|permission denied|access denied|connection (?:refused|reset)|timed out|\bunauthorized\b|\bforbidden\b|\bexceeded\b|^Killed\b/i,
  ],
  [
    3,
    /(?<![\w/.-])(?:errors?|failed|failure|fatal|cannot|can't|could not|couldn't|unable to|not found|invalid|denied)(?![\w/-]|\.\w)/i,
  ],
];

/** How much a cleaned line says about a failure: 0 for nothing, 1 for the bare fact, and more for a cause. */
export function scoreLine(line: string): number {
  const head = line.length > 600 ? line.slice(0, 600) : line;
  if (!TROUBLE.test(head) && !head.startsWith('E  ')) return 0;
  const plain = head.replace(/^##\[error\]/, '');
  if (
    WRAPPER.test(plain) &&
    plain.replace(WRAPPER, '').length < 100 &&
    !/\d: \S+ \S+/.test(plain.split(WRAPPER)[1] ?? '')
  )
    return 1;
  if (HARMLESS.test(head)) return 0;
  return WEIGHTS.find(([, pattern]) => pattern.test(head))?.[0] ?? 0;
}

const FILLER =
  /\b(?:the|a|an|with|has|was|process|command|step|job|task|script|build|run|tests?|exit(?:ed)?|code|status|non-zero|completed|returned|finished|error|fail(?:ed|ure)?|terminated|killed|by|signal|SIG[A-Z]+|\d+)\b|[^\p{L}\s]/giu;

/** Whether a reported message, such as "Process completed with exit code 1", names no cause. */
export function saysNothing(message: string): boolean {
  const rest = message.replace(FILLER, ' ').trim();
  return rest === '' || (!/\s/.test(rest) && /\b(?:failed|exit(?:ed)?)\b/i.test(message) && !/[_:]/.test(message));
}
