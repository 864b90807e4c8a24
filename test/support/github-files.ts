const COMMIT = 'c0ffee'.repeat(7).slice(0, 40);

/** A time on the fixtures' day, by its minutes and seconds. */
export const at = (time: string): string => `2026-03-02T10:${time}Z`;

export function githubRun(fields: object = {}) {
  return {
    id: 7000001,
    name: 'Checks',
    path: '.github/workflows/checks.yml',
    workflow_id: 12,
    run_number: 40,
    run_attempt: 1,
    event: 'push',
    status: 'completed',
    conclusion: 'failure',
    head_branch: 'main',
    head_sha: COMMIT,
    html_url: 'https://github.com/acme/shop/actions/runs/7000001',
    created_at: at('00:00'),
    run_started_at: at('00:00'),
    updated_at: at('02:00'),
    actor: { login: 'mira' },
    repository: { full_name: 'acme/shop' },
    ...fields,
  };
}

export function githubStep(number: number, name: string, conclusion: string, from: string, to: string) {
  return { number, name, status: 'completed', conclusion, started_at: at(from), completed_at: at(to) };
}

/** A job whose second step ends as the job does. */
export function githubJob(id: number, name: string, conclusion: string, fields: object = {}) {
  return {
    id,
    name,
    run_id: 7000001,
    run_attempt: 1,
    run_url: 'https://api.github.com/repos/acme/shop/actions/runs/7000001',
    html_url: `https://github.com/acme/shop/actions/runs/7000001/job/${id}`,
    workflow_name: 'Checks',
    head_branch: 'main',
    head_sha: COMMIT,
    status: 'completed',
    conclusion,
    created_at: at('00:01'),
    started_at: at('00:05'),
    completed_at: at('01:50'),
    steps: [
      githubStep(1, 'Install', 'success', '00:05', '00:30'),
      githubStep(2, 'Run tests', conclusion, '00:30', '01:40'),
      githubStep(3, 'Clean up', 'success', '01:40', '01:50'),
    ],
    ...fields,
  };
}

export function githubAnnotation(message: string, fields: object = {}) {
  const blob = `https://github.com/acme/shop/blob/${COMMIT}/.github`;
  return { path: '.github', start_line: 1, annotation_level: 'failure', message, blob_href: blob, ...fields };
}

/** The log of a `githubJob`, with misleading errors in the steps around the one that fails. */
export function githubLog(job: string, error: string): string {
  return [
    ['00:05', `Complete job name: ${job}`],
    ['00:06', '##[group]Run npm ci'],
    ['00:20', 'Error: mirror is slow, trying the next one'],
    ['00:30', '##[group]Run npm test'],
    ['01:38', error],
    ['01:40', '##[error]Process completed with exit code 3.'],
    ['01:41', '##[group]Run ./clean-up'],
    ['01:42', 'Error: nothing to clean up'],
  ]
    .map(([time, text]) => `${at(`${time}.1234567`)} ${text}\n`)
    .join('');
}
