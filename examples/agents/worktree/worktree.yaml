# yaml-language-server: $schema=../../../schema/definitions.json
# A workspace that is a git worktree, on a branch of its own.
# In both actions, set REPOSITORY to a clone on the worker's machine, and FOLDER to where worktrees may go.
kind: WorkspaceTemplate
slug: git-worktree
description: A git worktree on a new branch.
resource: worktrees
provision: add-worktree
teardown: remove-worktree
ttlHours: 8
---
{ kind: Resource, slug: worktrees }
---
kind: Process
slug: add-worktree
resources: [worktrees]
parameters:
  ref: { type: string, required: true, default: HEAD, description: 'The branch, tag or commit to start from.' }
elements:
  - id: add
    type: task
    action: git-worktree-add
    with: { ref: '{{ process.ref }}' }
    store:
      - { path: path, value: '{{ response.stdout }}' }
      - { path: branch, value: 'workspace/{{ entity.uuid }}' }
---
kind: Process
slug: remove-worktree
resources: [worktrees]
elements:
  - { id: remove, type: task, action: git-worktree-remove }
---
# The ref reaches the script in a variable, and git only after --end-of-options, so it is never code or an option.
kind: Action
slug: git-worktree-add
type: command
parameters:
  ref: { type: string, required: true }
env:
  REPOSITORY: /srv/git/app
  FOLDER: '/srv/worktrees/{{ entity.uuid }}'
  BRANCH: 'workspace/{{ entity.uuid }}'
  REF: '{{ action.ref }}'
command:
  - sh
  - -ec
  - |
    cd "$REPOSITORY"
    commit=$(git rev-parse --quiet --verify --end-of-options "$REF^{commit}") ||
      { printf 'Error: %s names no commit\n' "$REF" >&2; exit 1; }
    git worktree add --quiet -b "$BRANCH" -- "$FOLDER" "$commit" >&2
    printf '%s\n' "$FOLDER"
timeout: 10m
---
# It rests on nothing that was stored, so it also clears up after a provisioning that stopped halfway.
kind: Action
slug: git-worktree-remove
type: command
env:
  REPOSITORY: /srv/git/app
  FOLDER: '/srv/worktrees/{{ entity.uuid }}'
  BRANCH: 'workspace/{{ entity.uuid }}'
command:
  - sh
  - -ec
  - |
    cd "$REPOSITORY"
    rm -rf -- "$FOLDER"
    git worktree remove --force --force -- "$FOLDER" || echo 'Git had no such worktree.'
    git branch --delete -- "$BRANCH" || echo 'The branch has commits that are not merged, or was never made.'
idempotent: true
retry: { retries: 2 }
timeout: 10m
