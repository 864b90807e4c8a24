import { spawnSync } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';

const TIMEOUT_MS = 2000;
const MAX_DIFF_BYTES = 64 * 1024 * 1024;
/** Unlike `git diff`, this takes no lock and ignores the settings for display. Full ids tell binary files apart. */
const DIFF = [
  'diff-index',
  '--patch',
  '--full-index',
  '--submodule=diff',
  '--ignore-submodules=untracked',
  'HEAD',
  '--',
];

/**
 * A digest of how the tracked files differ from the commit, if they do. Untracked files do not count: commands leave
 * them behind, and no two runs would have the same inputs.
 */
function uncommittedDigest(): string | undefined {
  const { status, stdout, error } = spawnSync('git', DIFF, { timeout: TIMEOUT_MS, maxBuffer: MAX_DIFF_BYTES });
  // A tree that could not be read must not pass for the same as any other.
  if (error || status !== 0) return `unknown-${randomBytes(4).toString('hex')}`;
  return stdout.length > 0 ? hash('sha256', stdout).slice(0, 12) : undefined;
}

/** The commit, branch and uncommitted changes of the working directory, where it has them. */
export function gitLabels(): Record<string, string> {
  const { status, stdout } = spawnSync('git', ['rev-parse', 'HEAD', '--abbrev-ref', 'HEAD'], {
    encoding: 'utf8',
    timeout: TIMEOUT_MS,
  });
  const [commit, head] = status === 0 ? stdout.split('\n') : [];
  const { GITHUB_HEAD_REF, GITHUB_REF_NAME, CI_COMMIT_REF_NAME } = process.env;
  // CI systems check out a bare commit, and name the branch in the environment.
  const branch = head === 'HEAD' ? GITHUB_HEAD_REF || GITHUB_REF_NAME || CI_COMMIT_REF_NAME : head;
  const uncommitted = commit && uncommittedDigest();
  return { ...(commit && { commit }), ...(branch && { branch }), ...(uncommitted && { uncommitted }) };
}
