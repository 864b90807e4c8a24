import type { Position as ServerPosition } from '@eventstore/db-client';
import type { Position } from '../event-log.js';
import type { AllEvent } from './server.js';

const TAG_LENGTH = 8;
const PLACE = /^(\w+)-(\d{1,18})-(\d{1,18})-(\w*)-(\d{1,15})-(\d{1,15})$/;

/** How far a follower has come: to one of the server's events, which need not be one of this store's. */
export interface Place {
  /** Tells this store from any other. */
  store: string;
  position: ServerPosition;
  /** Tells that event from one that took its position after a restore. Empty if no event is meant. */
  event: string;
  /** How many of the store's cuts lie behind. */
  cuts: number;
  /** Where a batch ended inside a bulk, the revision to go on from. Otherwise 0. */
  resume: number;
}

export function tagOf({ id }: { id: string }): string {
  return id.slice(0, TAG_LENGTH);
}

export function isBefore(one: ServerPosition, other: ServerPosition): boolean {
  return one.commit < other.commit || (one.commit === other.commit && one.prepare < other.prepare);
}

export function placeAt(event: AllEvent, { store, cuts }: Place): Place {
  return { store, position: event.position, event: tagOf(event), cuts, resume: 0 };
}

export function formatPlace({ store, position, event, cuts, resume }: Place): Position {
  return [store, position.commit, position.prepare, event, cuts, resume].join('-');
}

export function parsePlace(text: Position): Place | undefined {
  const [, store, commit = '', prepare = '', event = '', cuts, resume] = PLACE.exec(text) ?? [];
  const position = { commit: BigInt(commit), prepare: BigInt(prepare) };
  if (!store || position.commit < position.prepare) return undefined;
  return { store, position, event, cuts: Number(cuts), resume: Number(resume) };
}
