import type { Caller } from '#operations/caller';
import type { NextCall } from '#runs/diagnosis/next-calls';

export interface StalePlan {
  plan: string;
  cause: string;
  /** Null where the caller has no tool for it. */
  next: NextCall | null;
}

export interface StaleSkill {
  skill: string;
  cause: string;
  next: string;
}

/** Each gives what the caller may see, in an order that holds from page to page. */
export interface StaleThings {
  stalePlans(this: void, caller: Caller): StalePlan[];
  staleSkills(this: void, caller: Caller): StaleSkill[];
}
