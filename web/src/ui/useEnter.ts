import { useRef, type CompositionEvent, type KeyboardEvent } from "react";

/** The key code of any key that an input method takes. */
const TAKEN_BY_IME = 229;
/** Safari ends the composition first, and reports the Enter that ended it just afterwards. */
const AFTER_COMPOSITION_MS = 100;

/**
 * Props for a text field that call `submit` on Enter, but never on the Enter that confirms
 * Japanese or other composed input. With `plain` off, only Ctrl+Enter and ⌘+Enter submit.
 */
export function useEnter(submit: () => void, plain = true) {
  const composedAt = useRef(-Infinity);
  return {
    onCompositionEnd: (event: CompositionEvent) => {
      composedAt.current = event.timeStamp;
    },
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key !== "Enter" || event.shiftKey || event.altKey) return;
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- Safari gives no other sign.
      if (event.nativeEvent.isComposing || event.keyCode === TAKEN_BY_IME) return;
      if (!plain && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      if (event.timeStamp - composedAt.current > AFTER_COMPOSITION_MS) submit();
    },
  };
}
