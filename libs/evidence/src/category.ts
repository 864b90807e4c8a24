import { namedTestIn } from './node-test.js';

/** A test runner or a compiler says so itself. Other words in its line are the names and values of the code. */
const VERDICTS = {
  test: /AssertionError|AssertionFailedError|^\W{0,4}(?:--- FAIL|not ok \d|FAIL(?:ED)? +\S+(?:::|\.(?:test|spec)\.)|FAIL: test|FAILED +\] )|\bexpect\(|^E +assert |Failed asserting|^test \S+ \.\.\. FAILED/,
  compile: /error (?:TS|CS|C|LNK)\d{4}|error\[E\d+\]|^e: \S+\.kts?:/,
} as const;

/** The first that fits decides, so what befell the machine comes before what the job was doing. */
const SIGNS = {
  evicted:
    /^(?!.*\bcache).*(?<!['`])\bevict(?:ed|ion)\b(?! warning)|imminent node shutdown|\bpreempted\b|node was low on resource|runner has received a shutdown signal/i,
  'out of memory':
    /out of memory|OOMKilled|\bMemoryError|OutOfMemory|cannot allocate memory|\boom-kill|heap limit|std::bad_alloc|allowed memory size of|memory allocation of \d+ bytes failed/i,
  disk: /no space left|ENOSPC(?!: System limit)|have enough free space|disk (?:is )?full|disk quota|not enough space on the disk/i,
  quota:
    /quota[ _]?(?:'\w+' )?exceeded|\bThrottlingException|\b(?:Request|Vpc|Vcpu|Instance|Address)?LimitExceeded|exceeded .{0,30}quota|insufficient[ _]quota|\brate.?limit(?:ed\b(?!\/)| exceeded| reached)|too ?many ?requests/i,
  test: /assertion\b.{0,40}failed|Failure\/Error:|test result: FAILED|\[FAIL\]|\b[1-9]\d* (?:failing\b|tests? failed|failed, \d+ passed)|(?:, |was |were )[1-9]\d* failures?\b|\b[Ff]ailures: [1-9]|\bTests: +[1-9]\d* failed/,
  auth: /(?<!KeyError: '|name ')\bunauthori[sz]ed\b|\b(?:AccessDenied|ExpiredToken|InvalidClientTokenId|E40[13]\b)|not authorized to|unable to locate credentials|is forbidden: User|not accessible by integration|authentication (?:failed|required)|(?<!SyntaxError: )(?:invalid|bad)[ _](?:credentials|api key|token)|\b40[13] forbidden|returned error: 40[13]\b|access (?:to the resource )?(?:is )?denied|permission denied \(publickey|Permission to \S+ denied|token (?:has |is )?expired|could not read Username/i,
  network:
    /ECONN(?:REFUSED|RESET)|\bENOTFOUND|EAI_AGAIN|ETIMEDOUT|EHOSTUNREACH|connection (?:refused|reset|timed out)|(?:could not|couldn't|cannot|can't|failed to) (?:resolve host|connect to)|network is unreachable|no such host|no route to host|UnknownHostException|returned error: 50[234]\b|service not known|SSL certificate problem|failure in name resolution|dial tcp|i\/o timeout|\b(?:TLS|SSL) (?:handshake |connect )?(?:error|timeout)|\b50[234] (?:Bad Gateway|Service Unavailable|Gateway Time)|socket hang up|early EOF/i,
  timeout:
    /timed out|deadline exceeded|exceeded the maximum (?:execution )?time|took longer than|No output has been received|(?<!')\bTimeout(?:Error|Exception)\b|(?:statement|lock wait) timeout|timeout (?:of \w+ exceeded|while waiting)|exceeded its progress deadline/i,
  dependency:
    /ERESOLVE|ETARGET|npm (?:ERR!|error) 404|OUTDATED_LOCKFILE|ResolutionImpossible|no required module provides|available provider packages|(?:could not|unable to|failed to) resolve (?:all )?(?:dependenc|files for configuration)|unresolved dependency|no matching (?:distribution|version|package)|ModuleNotFoundError|PackagesNotFound|cannot find module '[^./]|unable to (?:locate|find) package|could not find (?:a version|gem|artifact|compatible versions)|failed to select a version|requirements could not be resolved|manifest (?:for \S+ not found|unknown)/i,
  lint: /(?<![\w/-])(?:eslint|stylelint|markdownlint|golangci-lint|rubocop|flake8|pylint|clippy|rustfmt|shellcheck|swiftlint)\b(?!\/|: (?:command )?not found)|\b[1-9]\d* offenses? detected|\blint(?:ing)? (?:failed|errors?)|would (?:be )?reformat|Code style issues|^\s*\d+:\d+ +(?:error|✖) |✖ \d+ problems?|:\d+:\d+: [A-Z]{1,3}\d{3} |^Diff in \S+/i,
  config:
    /(?:invalid|missing|unknown|error (?:in|parsing|loading|reading)) (?:\w+ )?config|config\w* (?:file )?(?:error|is invalid|not found)|YAMLException|yaml: line \d|environment variable \S+ (?:is )?(?:not set|required|missing)|missing (?:required )?env|: unbound variable|Input required and not supplied|No value for required variable|Error: Unsupported (?:argument|block type)|error validating data|ContainerConfigError/i,
  compile:
    /\bSyntaxError(?!.{0,200}JSON)|CompileError|[Cc]ompilation (?:failed|error|failure)|could not compile|\.(?:c|cc|cpp|h|hpp|java|kt|scala|swift|m):\d+(?::\d+)?: (?:fatal )?error|^\[(?:error|ERROR)\] \S+\.(?:scala|java|kt):\[?\d|\.go:\d+:\d+: (?:undefined|cannot use|syntax error|declared and not used)|undefined reference to|cannot find symbol/,
} as const;

export type Category = keyof typeof SIGNS | 'unknown';

const PATTERNS = [...Object.entries(VERDICTS), ...Object.entries(SIGNS)] as [Category, RegExp][];

/** The kind of failure, where the line itself shows it. */
export function categoryOf(line: string): Category {
  // A test's name says what it checks, and not what befell it.
  const test = namedTestIn(line);
  const head = (test?.error ?? line).slice(0, 600);
  return PATTERNS.find(([, pattern]) => pattern.test(head))?.[0] ?? (test ? 'test' : 'unknown');
}
