import type { IncomingHttpHeaders } from 'node:http';
import type { JsonObject } from '#operations/json';
import type { Format } from '../format.js';
import type { Api, Memo, ServiceError } from './api.js';

export interface Repository {
  /** With its owner or groups, as in `acme/shop`. */
  path: string;
  /** As the service lists it. */
  details: JsonObject;
}

export interface ListedRun {
  id: string;
  key: string;
  createdAt: string;
  /** Differs whenever the run has changed. Undefined while it has not ended. */
  version: string | undefined;
  /** The run's document, where the list gives all of it. */
  document?: JsonObject;
}

/** All that the service has of one run, in the form of files that a person could have saved. */
export interface Pulled {
  documents: { path: string; values: unknown[] }[];
  /** A failed job's log has no text if it is not to be had. */
  logs: { path: string; text: string | undefined; endedAt: string | undefined }[];
  /** Why jobs or logs are missing that may yet be had. */
  faults: ServiceError[];
  /** Something that the run started has not ended, and its end will not change the run. */
  goesOn?: boolean;
}

/** A system that Runlens can poll, and take webhooks from. */
export interface Service {
  format: Format;
  /** The API's address, from what a person gave. */
  apiUrl(this: void, given: string | undefined): string;
  tokenVariable: string;
  urlVariable: string;
  /** The repository with this path, or else all below it. */
  repositories(api: Api, path: string): Promise<Repository[]>;

  teamOf(api: Api, repository: Repository): Promise<string | undefined>;
  /** Newest first, a page at a time. */
  runs(api: Api, repository: string, since: number, memo: Memo): AsyncIterable<ListedRun[]>;
  pull(api: Api, repository: string, run: Pick<ListedRun, 'id' | 'document'>): Promise<Pulled>;
  /** What a webhook's request shows as proof, and what it must show. */
  proof(headers: IncomingHttpHeaders, body: string, secret: string): [shown: unknown, expected: string];
  /** Whether a webhook's body tells of a run. */
  tellsOfRun(payload: JsonObject): boolean;
}
