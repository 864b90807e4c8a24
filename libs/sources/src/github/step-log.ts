import type { Step } from './documents.js';

const MARK = /^(\d{4}-\S{1,30}Z) ##\[(group\]Run |error\])/gm;

/**
 * The failed step's part of its job's log: from the step's heading to its last error line. Step times are whole
 * seconds, so they only pick among those marks. Undefined where the marks are not there.
 */
export function failedStepLog(jobLog: string, { startedAt, completedAt }: Step): string | undefined {
  const [start, end] = [Date.parse(startedAt ?? ''), Date.parse(completedAt ?? '')];
  const marks = [...jobLog.matchAll(MARK)].map(({ 1: time, 2: kind, index }) => ({
    at: Date.parse(time!),
    isError: kind === 'error]',
    index,
  }));
  const error = marks.findLast(({ at, isError }) => isError && at >= start && at < end + 1000);
  const headings = marks.filter(({ at, isError, index }) => !isError && at >= start && index < (error?.index ?? 0));
  const heading = headings.findLast(({ at }) => at < start + 1000) ?? headings[0];
  if (!error || !heading) return undefined;
  // A message of several lines has a timestamp on its first only.
  const length = jobLog.slice(error.index).search(/\n\d{4}-\S{1,30}Z /);
  return jobLog.slice(heading.index, length < 0 ? undefined : error.index + length + 1);
}
