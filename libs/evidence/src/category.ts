/** The first that fits decides, so what befell the machine comes before what the job was doing. */
const SIGNS = {
  evicted:
    /(?<!['`])\bevict(?:ed|ion)\b(?! warning)|\bpreempted\b|node was low on resource|runner has received a shutdown signal/i,
  'out of memory':
    /out of memory|OOMKilled|\bMemoryError|OutOfMemory|cannot allocate memory|\boom-kill|heap limit|memory allocation of \d+ bytes failed/i,
  disk: /no space left|ENOSPC|disk (?:is )?full|disk quota|not enough space on the disk/i,
  quota:
    /quota[ _]?exceeded|exceeded .{0,30}quota|insufficient[ _]quota|\brate.?limit(?:ed\b| exceeded| reached)|too ?many ?requests/i,
  // A test that expected a 401 or a timeout is still a failed test.
  test: /AssertionError|AssertionFailedError|assertion\b.{0,40}failed|^\W{0,4}(?:--- FAIL|not ok \d|FAIL(?:ED)? +\S+(?:::|\.(?:test|spec)\.))|\bexpect\(|^E +assert |Failed asserting|Failure\/Error:|test result: FAILED|^test \S+ \.\.\. FAILED|\[FAIL\]|\b[1-9]\d* (?:failing\b|tests? failed|failed, \d+ passed|failures?\b)|\b[Ff]ailures: [1-9]|\bTests: +[1-9]\d* failed/,
  auth: /\bunauthori[sz]ed\b|authentication (?:failed|required)|(?:invalid|bad)[ _](?:credentials|api key|token)|\b40[13] forbidden|returned error: 40[13]\b|access (?:is )?denied|permission denied \(publickey|Permission to \S+ denied|token (?:has |is )?expired|could not read Username/i,
  network:
    /ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EHOSTUNREACH|connection (?:refused|reset|timed out)|(?:could not|couldn't|failed to) (?:resolve host|connect to)|network is unreachable|no such host|service not known|SSL certificate problem|failure in name resolution|dial tcp|i\/o timeout|\b(?:TLS|SSL) (?:handshake|connect )?(?:error|timeout)|\b50[234] (?:Bad Gateway|Service Unavailable|Gateway Time)|socket hang up|early EOF/i,
  timeout:
    /timed out|deadline exceeded|exceeded the maximum (?:execution )?time|took longer than|No output has been received|\bTimeout(?:Error|Exception)\b/i,
  dependency:
    /ERESOLVE|ETARGET|(?:could not|unable to|failed to) resolve (?:all )?dependenc|unresolved dependency|no matching (?:distribution|version|package)|ModuleNotFoundError|PackagesNotFound|cannot find module '[^./]|unable to locate package|could not find (?:a version|gem|artifact|compatible versions)|failed to select a version|requirements could not be resolved|manifest (?:for \S+ not found|unknown)/i,
  lint: /\b(?:eslint|stylelint|markdownlint|golangci-lint|rubocop|flake8|pylint|clippy|rustfmt|shellcheck|swiftlint)\b|\blint(?:ing)? (?:failed|errors?)|would (?:be )?reformat|Code style issues|^\s*\d+:\d+ +(?:error|✖) |✖ \d+ problems?|:\d+:\d+: [A-Z]{1,3}\d{3} |^Diff in \S+/i,
  config:
    /(?:invalid|missing|unknown|error (?:in|parsing|loading|reading)) (?:\w+ )?config|config\w* (?:file )?(?:error|is invalid|not found)|YAMLException|yaml: line \d|environment variable \S+ (?:is )?(?:not set|required|missing)|missing (?:required )?env|: unbound variable|Input required and not supplied/i,
  compile:
    /error (?:TS|CS)\d+|error\[E\d+\]|\bSyntaxError|CompileError|[Cc]ompilation (?:failed|error|failure)|could not compile|\.(?:c|cc|cpp|h|hpp|java|kt|scala|swift|m):\d+(?::\d+)?: (?:fatal )?error|^\[(?:error|ERROR)\] \S+\.(?:scala|java|kt):\[?\d|\.go:\d+:\d+: undefined|undefined reference to|cannot find symbol/,
} as const;

export type Category = keyof typeof SIGNS | 'unknown';

/** The kind of failure, where the line itself shows it. */
export function categoryOf(line: string): Category {
  const head = line.slice(0, 600);
  return (Object.keys(SIGNS) as (keyof typeof SIGNS)[]).find((name) => SIGNS[name].test(head)) ?? 'unknown';
}
