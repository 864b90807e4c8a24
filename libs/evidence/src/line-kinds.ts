/** How much each kind of line says about a failure: 0 for nothing, 1 for the bare fact, and more for a cause. */
export const STRENGTH = {
  diagnostic: 7,
  exception: 7,
  crash: 7,
  error: 6,
  failedTest: 5,
  assertion: 4,
  trouble: 4,
  mention: 3,
  finding: 2,
  heading: 1,
  summary: 1,
  wrapper: 1,
  warning: 0,
  frame: 0,
  caret: 0,
  diff: 0,
  command: 0,
  passed: 0,
  progress: 0,
  filler: 0,
  plain: 0,
};
export type Kind = keyof typeof STRENGTH;

/** Strengths at or above this are worth quoting as a cause. */
export const TELLING = 3;

/** Only this much of a line is looked at, which also bounds what any pattern here can cost. */
const HEAD_LENGTH = 240;

/** Every line of strength 3 or more holds one of these. */
export const TROUBLE =
  /err|fail|fatal|panic|exception|denied|refused|cannot|can't|could ?n|unable|found\b|not known|no such|timed? ?out|sigsegv|kill|abort|fault|assert|invalid|exceed|evict|out of memory|no space|not ok|unauthori|forbidden|expected|undefined|violation|missing|unbound|toomany|\[-\] |did not|no output has|no rule to|\*\* \(|[✕✖✗×●❌]/i;

/** What a tool or a logger puts before another's output: `#12 3.4`, `web_1 |`, a time of day, `[INFO]`. */
export const PREFIX =
  /^(?:#\d+ [\d.]+ |[\w-]{1,30} {0,20}\| (?=\S)|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]{0,10}Z?\]? |\[(?:info|INFO)\] )/;

const WRAPPER =
  /(?:exit(?:ed)?|completed|failed|returned|terminated)(?: with)?(?: a)?(?: non-zero)?(?: exit| error)? (?:code|status):? ?-?\d+|exited with -?\d+|^The command ".*|^g?make(?:\[\d+\])?: \*\*\* \[|recipe for target .* failed|^npm (?:ERR!|error)(?: (?:code|errno|syscall|path|command|argv|node|npm|Linux|Darwin|A complete log|Failed at|This is|Lifecycle|Test failed|Exit status|workspace|location|Make sure|If you do|not with|Tell the|You can get|Or if that|There is likely|Please include|\S+@\S+ \S+: `|\s)|$)|ELIFECYCLE|re-?run \w+ (?:with|using)|to rerun pass|\[Help \d\]|full stack trace|^\W*(?:errors?|fail(?:ed|ure)?|(?:\w+ )?build fail\w*|job failed|rake aborted)\W*(?:in [\dms. ]+)?$|aborting due to|could not compile|The operation was canceled|^\[(?:ERROR|error)\](?: Total time.*| For more information.*)?$/i;

/** The first that fits decides. */
const KINDS: [Kind, RegExp][] = [
  ['command', /^\$ \S|^\+{1,2} [a-z[]|^\[command\]|^##\[group\]|^> \S+@\S+ /],
  [
    'frame',
    /^\s*(?:\[error\] )?\s+at:? \S|^\s+File "|^\s+from \S+:\d|^\s*# \S+:\d+|^\s*#\d+ +(?:0x|\/)|^\s+\(\S+(?: \S+)?\) \S+:\d+|^\S+:\d+:in |^\s+\.\.\. \d+ more|^\s+\d+: +(?:0x|\S+::)/,
  ],
  ['caret', /^(?:\[\w+\])?[\s|\d]*[\^~]+[\^~\s-]*(?:$|\s\w)/],
  [
    'passed',
    /^\s*(?:[✓✔√]|ok\b|PASS\b|--- PASS|\[ +OK +\])|\.\.\. ?(?:ok|ignored|skipped|Passed)$|\b(?:PASSED|SKIPPED|XFAIL)\b|^(?!\s*\w*Error:|not ok|.*\b[1-9]\d* (?:errors?|fail)|.*(?:errors|failures): [1-9]).*(?:\b(?:0|no) (?:errors?|fail\w*)\b|\b(?:errors?|fail(?:ures|ed)?): +0\b)/i,
  ],
  [
    'diagnostic',
    /(?::\d+(?::\d+)?|\(\d+,\d+\)):? (?:- )?(?:fatal |syntax )?error\b|\berror(?: TS\d+| CS\d+|\[E\d+\]): |^\s+\d+:\d+ +(?:error|✖) |^\[(?:error|ERROR)\] \S+:\[?\d+|^CMake Error|^e: \S+: ?\(?\d|^\S+:\d+:\d+: [EF]: |^PHP (?:Fatal|Parse) error|^\s*(?:Fatal|Parse) error: |undefined reference to/,
  ],
  [
    'warning',
    /^\W{0,6}(?:npm )?warn(?:ing)?\b|(?<!^E +\w*)\bwarning\b ?[:[]|^(?!E ).*(?:Deprecation|User|Future|Runtime)Warning\b|^##\[warning\]|^W: /i,
  ],
  [
    'progress',
    /^\W{0,6}(?:debug|compiling|building|download(?:ing|ed)|install(?:ing|ed)|collecting|checking|unpacking|fetching|resolving|extracting|using|setting up|preparing|selecting|adding|copying|creating|removing|requirement already|get:\d|=== RUN|make(?:\[\d+\])?: (?:Enter|Leav)ing)\b|\s-W(?:no-)?error\b|^(?:\S*\/)?(?:gcc|g\+\+|cc|clang|libtool:) /i,
  ],
  [
    'exception',
    /(?:^|[\s.\]'(])(?:[A-Z]\w{0,60})?(?:Error|Exception)(?: \[\w+\])?(?::(?!:)|\)) ?\S|^\s*[A-Z][\w:]{0,60}(?:Error|Exception):$|^Exception in thread|^\s*\*\* \(\w|^E {2,}\S|^\s*(?:[a-z]\w*\.){2,}\w+(?:Error|Exception)\b|^\s*Caused by: \S/,
  ],
  [
    'crash',
    /^panic: |\bpanicked at\b|\b(?:out of memory|OOMKilled|segmentation fault|core dumped|access violation|no space left on device|(?:was|been|pod|reason:?) evicted|node was low on resource|AddressSanitizer|signal: \d+, SIG(?:KILL|SEGV))\b|^Killed\b|\bKilled {2}|^Evicted\b|\s{2}Evicted\s/i,
  ],
  [
    'summary',
    /^(?:\[\w+\])?\W{0,80}(?:(?:tests?(?: result| suites| run| files)?|found|total|summary|executed|ran|FAILED|FAILURES!?)\W{1,4}.{0,60})?\b\d+ (?:\w+ )?(?:failed|failing|failures?|errors?|problems?)\b|\b\d+ (?:tests?|examples?|runs|specs?|passed),.{0,60}\b[1-9]\d* (?:fail|error)|\b(?:failures|errors)[:=] ?[1-9]/i,
  ],
  [
    'heading',
    /^\W{0,60}(?:fail(?:ures?|ed (?:tests|examples))|errors?(?: found)?|caused by|what went wrong|stack ?trace|Traceback \(most recent call last\))\s?[:=][\W]*$|^There (?:was|were) \d+ (?:failure|error)/i,
  ],
  [
    'failedTest',
    /^\W{0,8}(?:FAIL(?:ED|URE)?\b|not ok\b)|^\s*[✕✖✗×●❌] \S|^\s*\d{1,3}\) \S|^_{3,} \S.* _{3,}$|^---- \S+ stdout ----|\s\[?FAIL(?:ED|URE)?\b|\*\*\* ?(?:FAILED|Failed)|\.{3} ?Failed$|^\s*Failure\/Error:|[✕✖✗❌] Fail|^\s*\[-\] \S|^\s*# +Failed test|^\[ +FAILED +\]|^\s*\* .* failed$|^FAIL in \(/,
  ],
  ['error', /^##\[error\]|(?:^|[\s[|])(?:ERROR|FATAL|CRITICAL)\b|^E: |: \*\*\* No rule to make |level=(?:error|fatal)/],
  [
    'error',
    /^\W{0,8}(?:[\w./-]{1,30}: )?(?:error|fatal)\b|^npm (?:ERR!|error) |(?<!(?:without|no|an?) )\berror ?: +\S/i,
  ],
  [
    'assertion',
    /\bassert(?:ion)?\b.{0,60}\bfail|^\W{0,20}(?:expected|received|actual|got|want|left|right)\b ?:|\bexpected\b.{1,120}\b(?:but|got|to (?:be|equal|eq)\b)|Failed asserting/i,
  ],
  [
    'trouble',
    /(?:command|module|file|package|:) not found|no such file|permission denied|access denied|connection (?:refused|reset)|timed out|\bunauthorized\b|\bforbidden\b|\bexceeded\b|\bno \S+ found\b|service not known|could not (?:find|resolve)|No output has been received|can't locate|unbound variable|toomanyrequests|did not (?:equal|contain|throw)| at \S+ line \d+\.$/i,
  ],
  [
    'mention',
    /(?<![\w/.-])(?:errors?|failed|failure|fatal|cannot|can't|could not|couldn't|unable to|not found|invalid|denied|unexpected|undefined|missing)(?![\w/-]|\.\w)/i,
  ],
  ['finding', /^\W{0,10}[\w./\\-]{1,160}\.\w{1,8}: ?\d+(?::\d+)?:? ?\D|^\s*--> \S+:\d+|^Diff in /],
  ['caret', /^\s*>? *\d* \|(?: |$)/],
  ['progress', /^\W{0,8}[A-Z][a-z]{2,12}(?<!Miss|Noth|Expect|Fail|Someth|Str)ing /],
  ['diff', /^\s*(?:[-+](?![-+])|@@ |\+\+\+ |--- |diff --git)/],
];

/** What a cleaned line is, judged by itself. */
export function kindOf(line: string): Kind {
  const head = (line.length > HEAD_LENGTH ? line.slice(0, HEAD_LENGTH) : line).replace(PREFIX, '');
  if (!/[\p{L}\d^~]/u.test(head)) return 'filler';
  const plain = head.replace(/^##\[error\]/, '');
  const kind = KINDS.find(([, pattern]) => pattern.test(head))?.[0] ?? 'plain';
  if (
    kind === 'heading' ||
    kind === 'command' ||
    kind === 'diagnostic' ||
    kind === 'caret' ||
    kind === 'summary' ||
    !WRAPPER.test(plain)
  )
    return kind;
  // A wrapper may go on to give the cause, as in "exit status 1: no space left on device".
  const [before = '', after = ''] = plain.split(WRAPPER);
  return /^: \S+ \S+/.test(after) || (before.length > 100 && !before.startsWith('The command')) ? kind : 'wrapper';
}

/** How much a line draws attention to those around it. A heading says nothing itself, but a cause follows it. */
export function leadOf(kind: Kind): number {
  return kind === 'heading' ? STRENGTH.failedTest : STRENGTH[kind];
}

export function scoreLine(line: string): number {
  return STRENGTH[kindOf(line)];
}

const FILLER =
  /\b(?:the|a|an|one|or|more|errors|occurr?ed|see|above|with|has|was|process|command|step|job|task|script|build|run|tests?|exit(?:ed)?|code|status|non-zero|completed|returned|finished|error|fail(?:ed|ure)?|terminated|killed|by|signal|SIG[A-Z]+|\d+)\b|[^\p{L}\s]/giu;

/** Whether a reported message, such as "Process completed with exit code 1", names no cause. */
export function saysNothing(message: string): boolean {
  const rest = message.replace(FILLER, ' ').trim();
  return (
    rest === '' || (!/\s/.test(rest) && /\b(?:failed|exit(?:ed)?)\b/i.test(message) && !/[_:]|OOM|evict/i.test(message))
  );
}

/** The same for lines that differ only in their numbers, paths, quoted words and spacing. */
export function shapeOf(line: string): string {
  return line.slice(0, HEAD_LENGTH).replace(/(?<!\S)[^\s/]*\/\S*|'[^' ]+'|\d[\da-f]*|\b[a-f]+(?=\d)|\s+/g, '');
}
