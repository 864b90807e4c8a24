import type { Operation } from '#operations/operation';
import { OffsetPaged, pageOfAll } from '#operations/paging';
import { USERS, howToSet, ownerOf, usableBy, writeRefusal } from './service-access.js';
import type { OutsideServices } from './service-access.js';

export const getExternalServices: Operation<OffsetPaged, OutsideServices> = {
  name: 'get_external_services',
  description:
    'The outside services that you may call: whether you may write to each, whose credential a call uses, and how to set a missing one.',
  kind: 'read',
  collection: 'portal',
  permission: USERS,
  route: { method: 'GET', path: '/external-services' },
  input: OffsetPaged,
  handle: (paging, caller, { catalog, secrets }) =>
    pageOfAll(catalog.of('ExternalService').sorted().filter(usableBy(caller)), paging, (service) => {
      const { uuid, slug, name = slug, description = null, type, url, toolsOnly = false } = service;
      const credentials = (service.credentials ?? []).map((credential) => {
        const uses = ownerOf(credential, caller.user, secrets);
        return { secret: credential.secret, set: uses !== null, uses, howToSet: howToSet(credential, caller) };
      });
      const againstWriting = writeRefusal(service, caller, catalog);
      return {
        uuid,
        slug,
        name,
        description,
        type,
        url,
        toolsOnly: toolsOnly || type === 'mcp',
        mayWrite: !againstWriting,
        writeHint: againstWriting?.hint,
        ready: credentials.every(({ set }) => set),
        credentials,
      };
    }),
};
