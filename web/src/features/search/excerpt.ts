const BEFORE = 60;
const AFTER = 180;

/** The registry ignores the case of ASCII letters only, which also keeps every position. */
const fold = (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** The first match in a text with its surroundings, or the text's start if it has none. */
export function excerpt(text: string, query: string) {
  const found = fold(text).indexOf(fold(query));
  const [start, end] = found < 0 ? [0, 0] : [found, found + query.length];
  // A cut through a surrogate pair leaves half of it.
  const whole = (piece: string) => piece.replace(/\p{Surrogate}/gu, "");
  return {
    before: (start > BEFORE ? "…" : "") + whole(text.slice(Math.max(0, start - BEFORE), start)),
    match: text.slice(start, end),
    after: whole(text.slice(end, end + AFTER)) + (text.length > end + AFTER ? "…" : ""),
  };
}
