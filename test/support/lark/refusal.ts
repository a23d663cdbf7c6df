/** What a route throws to answer with one of the service's error codes. */
export class Refusal extends Error {
  constructor(code, message, status = 400, headers = {}) {
    super(message);
    Object.assign(this, { code, status, headers });
  }
}

export function need(condition, code, message) {
  if (!condition) throw new Refusal(code, message);
  return condition;
}
