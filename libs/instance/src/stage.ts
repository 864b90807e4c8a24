import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ViewFile } from '#event-log/view-file';
import { Refusal } from '#operations/refusal';
import { fileIn } from './data-folder.js';
import { tryLock } from './folder-lock.js';
import { Instance } from './instance.js';
import type { InstanceOptions } from './instance.js';
import type { Services } from './operations.js';

const STAGE = 'restoring';

/** Has the folder to itself for the work, which gets an empty folder within it for what is not ready yet. */
export async function withStage<Result>(
  folder: string,
  inUseHint: string,
  work: (stage: string) => Promise<Result>,
): Promise<Result> {
  const lock = tryLock(folder);
  if (!lock) throw new Refusal(409, 'FOLDER_IN_USE', `Another process has ${folder}.`, inUseHint);
  const stage = join(folder, STAGE);
  try {
    rmSync(stage, { recursive: true, force: true });
    mkdirSync(stage, { mode: 0o700 });
    return await work(stage);
  } finally {
    rmSync(stage, { recursive: true, force: true });
    lock.release();
  }
}

/** Opens a store, also one that is closed to nodes. Nothing is dispatched. */
export async function withServices<Result>(
  options: InstanceOptions,
  work: (services: Services) => Promise<Result>,
): Promise<Result> {
  const instance = await Instance.open({ ...options, evenIfClosed: true });
  return work(instance.services).finally(() => instance.close());
}

/** Saves a node's next start from building the views again. */
export function keepViews(stage: string, folder: string): void {
  renameSync(fileIn(stage, 'eras'), fileIn(folder, 'eras'));
  ViewFile.move(fileIn(stage, 'views'), fileIn(folder, 'views'));
}
