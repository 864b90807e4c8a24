const MAX_SECTIONS = 2000;

/** A stretch of the log that one command, or one phase of the CI system, wrote. */
export interface Section {
  from: number;
  /** Its last line so far. */
  to: number;
  verdict?: 'passed' | 'failed';
  /** It is the CI system tidying up, after the job's own commands. */
  cleanup: boolean;
}

/** Finds every line that `Sections.read` can take. */
export const MARK =
  /travis_time:start|exited with|##\[(?:group\]Run |error\])|Post job cleanup|section_start:|\[32;1m\$ |Job failed|~~~ |\^\^\^ \+\+\+|returned exit code|marked build as fail/;

const CLEANUP =
  /^(?:\S+Z )?Post job cleanup|section_start:\d+:(?:after_script|cleanup_|upload_artifacts_on_failure|archive_cache)|travis_fold:start:(?:after_|cache\.2|before_cache)|~~~ (?:Running (?:\w+ )*(?:post-|pre-exit)|Uploading artifacts)/;
const START = /travis_time:start|##\[group\]Run |section_start:|\[32;1m\$ |^(?:\S+;t=\d+.)?~~~ /;
const PASSED = /" exited with 0\./;
const FAILED =
  /(?:The command .*|" (?:failed and )?)exited with (?:status )?[1-9]|##\[error\]Process completed with exit code|ERROR: Job failed|script returned exit code|marked build as fail/;

/** Follows the marks with which GitHub, GitLab, Travis, Buildkite and Jenkins say where commands begin and how they end. */
export class Sections {
  all: Section[] = [{ from: 1, to: Infinity, cleanup: false }];

  /** Takes a raw line, and tells whether the job's own commands may have ended on it. */
  read(line: number, raw: string): boolean {
    const current = this.all.at(-1)!;
    const head = raw.length > 2000 ? `${raw.slice(0, 1000)} ${raw.slice(-1000)}` : raw;
    const verdict = FAILED.test(head) ? 'failed' : PASSED.test(head) ? 'passed' : undefined;
    if (verdict) {
      current.verdict = verdict;
      this.begin(line + 1, current.cleanup);
      return verdict === 'failed';
    }
    // A step that runs an action fails with no line about an exit code.
    if (head.includes('##[error]')) {
      current.verdict = 'failed';
      return true;
    }
    const cleanup = CLEANUP.test(head);
    if (cleanup || START.test(head)) this.begin(line, cleanup || current.cleanup);
    return cleanup && !current.cleanup;
  }

  /** Where the job failed: the commands that are said to have, or else the last of its own. */
  failing(lastLine: number): Section[] {
    const own = this.all.filter(({ cleanup, from }) => !cleanup && from <= lastLine);
    const failed = own.filter(({ verdict }) => verdict === 'failed');
    const last = own.findLast(({ verdict }) => !verdict) ?? own.at(-1);
    return (failed.length > 0 ? failed : last ? [last] : []).map((section) => ({
      ...section,
      to: Math.min(section.to, lastLine),
    }));
  }

  at(line: number): Section | undefined {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.all[middle]!.to >= line) high = middle;
      else low = middle + 1;
    }
    return this.all[low];
  }

  private begin(from: number, cleanup: boolean): void {
    const current = this.all.at(-1)!;
    if (current.from === from) this.all.pop();
    current.to = from - 1;
    if (this.all.push({ from, to: Infinity, cleanup }) < 2 * MAX_SECTIONS) return;
    let kept = 0;
    this.all = this.all.filter(({ verdict }, i) => i >= MAX_SECTIONS || (verdict === 'failed' && kept++ < 10));
  }
}
