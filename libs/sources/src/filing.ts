import { Optional, text } from '#operations/fields';
import { isObject, matchWord, stringOf } from '#operations/json';

/** What the sender knows better than the documents do. */
export class Filing {
  @Optional(text(), 'File the runs under this process.') process?: string;
  @Optional(text(), 'File the runs under this entity.') entity?: string;
  @Optional(text(), 'The team of entities that are new.') team?: string;
}

export function overridden<Value>(value: Value, { process, entity, team }: Filing): Value {
  if (!isObject(value) || !matchWord(['RunStarted', 'RunDescribed'], stringOf(value.type))) return value;
  return {
    ...value,
    ...(process && { process, processName: undefined }),
    ...(entity && { entity, entityName: undefined }),
    ...(team && { team }),
  };
}
