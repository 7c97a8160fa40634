import { common, createLowlight } from "lowlight";
import "./highlight.css";

/** Import it only from what is loaded lazily: the grammars are large. */
export const lowlight = createLowlight(common);
