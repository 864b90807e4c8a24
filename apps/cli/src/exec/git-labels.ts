import { spawnSync } from 'node:child_process';

/** The commit and branch of the working directory, where it has them. */
export function gitLabels(): Record<string, string> {
  const { status, stdout } = spawnSync('git', ['rev-parse', 'HEAD', '--abbrev-ref', 'HEAD'], {
    encoding: 'utf8',
    timeout: 2000,
  });
  const [commit, head] = status === 0 ? stdout.split('\n') : [];
  const { GITHUB_HEAD_REF, GITHUB_REF_NAME, CI_COMMIT_REF_NAME } = process.env;
  // CI systems check out a bare commit, and name the branch in the environment.
  const branch = head === 'HEAD' ? GITHUB_HEAD_REF || GITHUB_REF_NAME || CI_COMMIT_REF_NAME : head;
  return { ...(commit && { commit }), ...(branch && { branch }) };
}
