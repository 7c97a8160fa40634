/** Not `randomUUID`, which plain HTTP on a private network lacks. */
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
