import { describe, expect, it } from '@jest/globals';
import { categoryOf } from './category.js';
import type { Category } from './category.js';

/** Model-written after the wording of common tools, and model-labelled. */
const LINES: Record<Category, string[]> = {
  test: [
    'FAILED tests/test_cart.py::test_total - assert 3 == 4',
    '--- FAIL: TestCheckout (0.03s)',
    'AssertionError: expected 401 Unauthorized to equal 200',
    'Tests run: 12, Failures: 1, Errors: 0, Skipped: 0',
    'org.opentest4j.AssertionFailedError: expected: <1> but was: <2>',
    '[  FAILED  ] Cart.Total (3 ms)',
    'FAIL: test_total (tests.CartTest)',
    'FAILED tests/test_limits.py::test_quota_exceeded - assert False',
    '--- FAIL: TestOutOfMemory (0.00s)',
    "AssertionError: expected 'rate limit exceeded' to equal 'ok'",
  ],
  compile: [
    "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "src/auth.ts(3,7): error TS2304: Cannot find name 'Unauthorized'.",
    "Cart.cs(3,7): error CS0246: The type or namespace name 'TimeoutException' could not be found",
    'error[E0308]: mismatched types',
    'main.c:3:10: fatal error: zlib.h: No such file or directory',
    './main.go:12:2: undefined: cart',
    './main.go:9:14: cannot use x (variable of type int) as string value in assignment',
    'e: file:///app/Main.kt:3:5 Unresolved reference: cart',
    "main.cpp(12): error C2065: 'x': undeclared identifier",
    "undefined reference to `deflate'",
    "SyntaxError: Unexpected token '}'",
    'SyntaxError: invalid token',
  ],
  lint: [
    "  12:5  error  'x' is assigned a value but never used  no-unused-vars",
    'app/cart.py:3:80: E501 line too long (91 > 79 characters)',
    'would reformat app/cart.py',
    'Code style issues found in 2 files. Run Prettier with --write to fix.',
    '12 files inspected, 3 offenses detected',
    'ESLint found too many warnings (maximum: 0).',
  ],
  dependency: [
    'npm error ERESOLVE unable to resolve dependency tree',
    'npm error 404 Not Found - GET https://registry.npmjs.org/left-padd - Not found',
    'ERR_PNPM_OUTDATED_LOCKFILE Cannot install with "frozen-lockfile"',
    'ERROR: No matching distribution found for torch==9.9',
    'ERROR: ResolutionImpossible: for help visit the documentation',
    "ModuleNotFoundError: No module named 'yaml'",
    "Error: Cannot find module 'eslint'",
    'E: Unable to locate package libfoo-dev',
    'main.go:4:2: no required module provides package github.com/acme/cart',
    "Could not resolve all files for configuration ':app:compileClasspath'.",
    'error NU1101: Unable to find package Acme.Cart.',
    'manifest for acme/api:9 not found: manifest unknown',
    'Error: Failed to query available provider packages',
  ],
  network: [
    'dial tcp 10.0.0.4:5432: connect: connection refused',
    'curl: (6) Could not resolve host: example.com',
    'Error: read ECONNRESET',
    'net/http: TLS handshake timeout',
    'HTTP 503 Service Unavailable',
    'fatal: unable to access: The requested URL returned error: 502',
    'java.net.UnknownHostException: repo.example.com',
    'ssh: connect to host bastion port 22: No route to host',
    'Cannot connect to the Docker daemon at unix:///var/run/docker.sock.',
    "ERROR 2003 (HY000): Can't connect to MySQL server on 'db'",
  ],
  auth: [
    'remote: HTTP Basic: Access denied',
    'git@github.com: Permission denied (publickey).',
    'FATAL: password authentication failed for user "app"',
    'An error occurred (ExpiredToken) when calling the GetCallerIdentity operation',
    'An error occurred (AccessDenied) when calling the PutObject operation',
    'User: ci is not authorized to perform: ecr:PutImage',
    'Unable to locate credentials. You can configure credentials by running "aws configure".',
    'Error from server (Forbidden): pods is forbidden: User "ci" cannot list resource "pods"',
    'denied: requested access to the resource is denied',
    'HttpError: Resource not accessible by integration',
    'npm error code E401',
    'request refused: invalid_credentials',
  ],
  quota: [
    'toomanyrequests: You have reached your pull rate limit.',
    'API rate limit exceeded for installation',
    'HTTP 429 Too Many Requests',
    'pods "api" is forbidden: exceeded quota: compute',
    "Error 403: Quota 'CPUS' exceeded. Limit: 24.0 in region europe-west1.",
    'An error occurred (ThrottlingException): Rate exceeded',
    'Error: creating EC2 VPC: VpcLimitExceeded',
    'request refused: quota_exceeded',
  ],
  'out of memory': [
    'FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory',
    'java.lang.OutOfMemoryError: Java heap space',
    'Last State: Terminated, Reason: OOMKilled',
    "terminate called after throwing an instance of 'std::bad_alloc'",
    'PHP Fatal error: Allowed memory size of 134217728 bytes exhausted',
  ],
  disk: [
    'write /var/lib/docker/tmp/x: no space left on device',
    'OSError: [Errno 122] Disk quota exceeded',
    "E: You don't have enough free space in /var/cache/apt/archives/.",
  ],
  timeout: [
    'Error: UPGRADE FAILED: timed out waiting for the condition',
    'rpc error: code = DeadlineExceeded desc = context deadline exceeded',
    'The job has exceeded the maximum execution time of 360 minutes.',
    'ERROR: Job failed: execution took longer than 1h0m0s seconds',
    'ERROR: canceling statement due to statement timeout',
    'Error: Timeout of 2000ms exceeded.',
    'error: deployment "api" exceeded its progress deadline',
    "Error: timeout while waiting for state to become 'available'",
  ],
  evicted: [
    'The node was low on resource: memory.',
    'Pod was evicted',
    'Status: Failed, Reason: Evicted',
    'The runner has received a shutdown signal.',
    'The instance was preempted',
    'Pod was terminated in response to imminent node shutdown.',
  ],
  config: [
    'yaml: line 12: did not find expected key',
    'deploy.sh: line 4: REGION: unbound variable',
    'Error: Input required and not supplied: token',
    'Error: No value for required variable',
    'Error: Unsupported argument',
    'error: error validating "api.yaml": error validating data: unknown field "replica"',
    'Error: CreateContainerConfigError',
  ],
  unknown: [
    'Process completed with exit code 1',
    'Terminated by SIGKILL (exit code 137)',
    'Killed',
    'HTTP 500 Internal Server Error',
    'ERROR: relation "users" does not exist',
    "TypeError: Cannot read properties of undefined (reading 'timeout')",
    "KeyError: 'unauthorized'",
    "NameError: name 'TimeoutError' is not defined",
    'cp: cannot create regular file: Permission denied',
    'sh: 1: eslint: not found',
    'shellcheck: command not found',
    "ENOENT: no such file or directory, open 'node_modules/eslint/package.json'",
    'SyntaxError: Unexpected token < in JSON at position 0',
    'SyntaxError: Unexpected end of JSON input',
    'Error: cache eviction failed for key users',
    'evicted 12 entries from the cache',
    'Error: ENOSPC: System limit for number of file watchers reached',
    'The backup gave up after 3 failures',
    'panic: runtime error: index out of range [3] with length 3',
    'Error: Error acquiring the state lock',
    'error: src/rate_limited/handler.rs is not tracked',
  ],
};

describe('the category of a line', () => {
  describe.each(Object.entries(LINES))('is %s', (category, lines) => {
    it.each(lines)('for %s', (line) => expect(categoryOf(line)).toBe(category));
  });

  it('takes little time on any long, repetitive line', () => {
    const began = performance.now();
    for (const unit of ['a', '1', ' ', 'config', 'exceeded ', 'assertion ', 'FAIL ', ':1', "'"])
      categoryOf(unit.repeat(500_000));
    expect(performance.now() - began).toBeLessThan(2000);
  });
});
