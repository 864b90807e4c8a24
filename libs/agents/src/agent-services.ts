import type { Tokens } from '#access/tokens';
import type { EngineServices } from '#engine/engine-services';
import type { StaleThings } from '#engine/project/stale-things';
import type { Caller, TaskGrant } from '#operations/caller';
import type { Assignment } from './providers/adapter.js';
import type { Skills } from './skills/skills.js';
import type { Journal } from './tasks/journal.js';
import type { ToolServerChoice } from './tasks/tool-server.js';
import type { Keeper } from './workspaces/keeper.js';
import type { Workspaces } from './workspaces/workspaces.js';

export interface AgentGround extends EngineServices {
  tokens: Tokens;
  onFault(this: void, error: unknown): void;
}

/** This library's views. */
export interface AgentViews extends AgentGround {
  skills: Skills;
  workspaces: Workspaces;
}

export interface AgentSurroundings extends AgentViews {
  /** A user with all that they hold now. */
  callerNamed(this: void, user: string): Caller;
}

export interface AgentServices extends AgentSurroundings {
  journal: Journal;
  stalePlans: StaleThings['stalePlans'];
  staleSkills: StaleThings['staleSkills'];
  toolServer: ToolServerChoice;
  keeper: Keeper;
  /** The versions that an action's `skills` stand for now, or those that an earlier try had. It throws a Refusal. */
  pinSkills(this: void, references: string[], earlier?: TaskGrant['skills']): Assignment['skills'];
}
