import { MASK } from '#evidence/secret-patterns';
import type { Shape } from '#operations/fields';

/** For a field that may hold secrets. The refusal of a value of the wrong shape quotes it, and so gets a mask instead. */
export function unquoted(shape: Shape): Shape {
  return {
    ...shape,
    accepts: (value) => value !== MASK && shape.accepts(value),
    normalise(given) {
      const value = shape.normalise ? shape.normalise(given) : given;
      return typeof value === 'object' || shape.accepts(value) ? value : MASK;
    },
  };
}
