import type { Defined, Kind } from './definitions.js';

function namedByParameters(
  { parameters = {} }: Pick<Defined<'Process'>, 'parameters'>,
  kind: Kind,
): (string | undefined)[] {
  return Object.values(parameters).map(({ type, resource, default: fallback }) => {
    if (kind === 'Resource') return resource;
    return kind === 'Entity' && type === 'entity' && typeof fallback === 'string' ? fallback : undefined;
  });
}

/** What a definition names of that kind, apart from relations and the subjects and scopes of bindings. */
export function namesOf(item: Defined, kind: Kind): (string | undefined)[] {
  const people = (holders: ({ users?: string[]; teams?: string[] } | undefined)[]): string[] =>
    holders.flatMap((holder) => (kind === 'User' ? holder?.users : kind === 'Team' ? holder?.teams : []) ?? []);
  switch (item.kind) {
    case 'Team':
      return people([{ users: item.members }]);
    case 'User':
      return people([item]);
    case 'Collection':
      if (kind !== 'ExternalService') return people([item]);
      return [...(item.custom ?? []), ...(item.external ?? [])].map(({ service }) => service);
    case 'ExternalService':
      return kind === 'Entity' ? (item.entities ?? []) : people([item]);
    case 'Entity':
      return kind === 'Resource'
        ? [item.resource]
        : kind === 'Team'
          ? [item.team]
          : kind === 'User'
            ? [item.owner]
            : [];
    case 'ServiceTemplate':
      return namedByParameters({ parameters: item.values }, kind);
    case 'WorkspaceTemplate':
      if (kind === 'Process') return [item.provision, item.teardown];
      return kind === 'Resource' ? [item.resource] : people([item]);
    case 'Source':
      return people([{ users: [item.user] }]);
    case 'Notification':
      return (
        (kind === 'Team' ? item.team : kind === 'Entity' ? item.entity : kind === 'Resource' && item.resource) || []
      );
    case 'RoleBinding':
      return kind === 'Role' ? [item.role] : [];
    case 'Action':
      if (kind === 'AgentProvider' || kind === 'Collection')
        return (kind === 'Collection' ? item.collections : item.providers) ?? [];
      return [...people([item.approval]), ...namedByParameters(item, kind)];
    case 'Process': {
      const { elements = [], resources = [] } = item;
      if (kind === 'Resource' || kind === 'Entity')
        return [...(kind === 'Resource' ? resources : []), ...namedByParameters(item, kind)];
      return kind === 'Action'
        ? elements.map(({ action }) => action)
        : people(elements.flatMap(({ approval, deciders }) => [approval, deciders]));
    }
    default:
      return [];
  }
}
