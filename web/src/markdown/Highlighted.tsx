import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { memo, type ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";
import { lowlight } from "./lowlight";

/** Code in colour, or as it is if the language is unknown. Import it lazily: grammars are large. */
export default memo(function Highlighted({ language, code }: { language: string; code: string }) {
  if (!lowlight.registered(language)) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs }) as ReactNode;
});
